"""A link's methods paragraph, from the stored contract and each plugin's own account."""

from collections.abc import Iterator, Sequence

from cjlink.errors import listed
from cjlink.model import BetaPrior, NormalPrior
from cjlink.model.literature import BRADLEY_TERRY_LUCE, MERCER
from cjlink.report.provenance import Credit, Methods, described
from cjlink.report.text import counted, number
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.link import BROUGHT, score_sources
from cjlink.workflows.link.phase_a_result import JudgeRecord, RankerRun
from cjlink.workflows.link.result import LinkSession


def link_methods(session: LinkSession) -> Methods:
    run, keys = session.run, session.run.keys
    yield from _design(session)
    yield from _phase_a(session)
    said = f"The offset, a spoke's mean less the hub's, had a {_normal(keys.priors.offset)} prior"
    if len(run.input.spokes) > 1:
        said += ", and each spoke was linked to the hub separately"
    yield f"{said}."
    for label in run.estimators:
        yield from _estimator(session, label)
    if keys.safeguards:
        if any(link.interval_scope == "widened" for link in session.links):
            yield from described(keys.safeguards.method, "safeguard")
        if keys.safeguards.weigh_repeats:
            yield "A judge's repeats of a pair were weighted by their estimated correlation."
    if apart := dict.fromkeys(x.spoke_id for x in session.links if x.status == "not linked"):
        yield f"For want of cross-set evidence, {sets_named(list(apart))} could not be linked."
    if session.ledger.parent and session.earlier_analysis:
        was = session.earlier_analysis.contract.name
        yield f"This was a reanalysis of an earlier analysis under {was}."


def _phase_a(session: LinkSession) -> Methods:
    run, reference = session.run, session.run.input.reference
    runs, whose = run.phase_a.runs, "Scores"
    if reference is None:
        yield from judge_sentences(run.judge, run.keys)
    else:
        its_keys = reference.contract.typed(LinkKeys)
        yield from judge_sentences(run.judge, its_keys)
        yield (
            "The judge's parameters and the hub's within-set scores came from a frozen rubric "
            "reference, which was fitted to the hub's judgements alone."
        )
        if reference.contract.changes_to(run.contract, reference.phase_a_keys):
            its_scores = "The reference's scores"
            yield from phase_a_sentences(reference.phase_a.runs, its_keys, its_scores)
            yield shape_sentence(its_keys, its_scores)
            runs = tuple(each for each in runs if reference.set_id not in each.sets)
            whose = "All other scores"
    yield from phase_a_sentences(runs, run.keys, whose)
    sources = score_sources(session.links)
    if BROUGHT in sources:
        yield "Within-set scores that had been fitted elsewhere were used where they were given."
    if sources != {BROUGHT}:
        yield shape_sentence(run.keys, whose)


def _estimator(session: LinkSession, label: str) -> Methods:
    judge = session.run.judge
    yield from estimator_sentences(label, session.run.keys, bool(judge.beta_sd or judge.epsilon_sd))
    links = [link for link in session.links if link.estimator == label]
    learnt_side_bias = any(session.checks.of(link).learnt_side_bias for link in links)
    if judge.beta_source == "no_order" and learnt_side_bias:
        yield "It fitted a first-shown bias of its own, to the rows that gave an order."
    if failed := [link.spoke_id for link in links if link.status == "invalid"]:
        yield f"Its fit was invalid for {sets_named(failed)}."


def _design(session: LinkSession) -> Methods:
    run, fates = session.run, session.ledger.fates
    sizes = {set_id: len(items) for set_id, items in run.selection.item_ids.items()}
    hub, spokes = run.input.hub, run.input.spokes
    spoke_items = counted(sum(sizes[spoke] for spoke in spokes), "item")
    linked = {x.spoke_id for x in session.linked()}
    verb = "We linked" if linked == set(spokes) else "We sought to link"
    yield (
        f"{verb} {sets_named(spokes)} ({spoke_items}) to the hub set {hub} "
        f"({counted(sizes[hub], 'item')}), following the adaptive linking design (Mercer, 2026)."
    )
    yield Credit(MERCER)
    cross = sum(fate.judgements for fate in fates if fate.code in ("cross", "tie_across"))
    within = sum(fate.judgements for fate in fates if fate.used) - cross
    said = (
        f"We used {counted(within, 'comparative judgement')} within sets and {cross:,} across them"
    )
    if left_out := [f"{fate.reason}: {fate.judgements:,}" for fate in fates if not fate.used]:
        said += f", and left out the rest ({'; '.join(left_out)})"
    yield f"{said}."
    if run.keys.evidence.ties == "half":
        yield "A tie counted as half a win to each item."


def judge_sentences(judge: JudgeRecord, keys: LinkKeys) -> Methods:
    beta, epsilon = keys.priors.beta, keys.priors.epsilon
    found = [
        *_component("a first-shown bias", judge.beta, judge.beta_source, _normal(beta)),
        *_component("a lapse rate", judge.epsilon, judge.epsilon_source, _beta(epsilon)),
    ]
    said = "Judgements followed a Bradley–Terry–Luce model (Bradley & Terry, 1952; Luce, 1959)"
    if found:
        said += f" with {listed(found)}, common to all judges and then held fixed"
        if keys.safeguards:
            said += ", except in the joint scale"
    yield f"{said}."
    yield from map(Credit, BRADLEY_TERRY_LUCE)
    if judge.beta_source == "no_order":
        yield "The rows behind this judge gave no order of presentation, so no bias was fitted."


def _component(name: str, value: float, source: str, prior: str) -> Iterator[str]:
    if source == "estimated":
        how = f"the posterior mean from within-set judgements, under a {prior} prior"
        yield f"{name} of {number(value)} ({how})"
    elif source == "prior":
        yield f"{name} of {number(value)} (the mean of its {prior} prior)"
    elif source == "given" and value:
        yield f"{name} of {value:g} (set by the contract)"


def phase_a_sentences(runs: Sequence[RankerRun], keys: LinkKeys, scores: str = "Scores") -> Methods:
    for plugin in dict.fromkeys(run.stamp.plugin for run in runs):
        yield f"{scores} were first fitted from each set's own judgements, by {plugin}."
        if plugin == keys.phase_a["plugin"]:
            yield from described(keys.phase_a, "ranker")
    if any(run.fell_short for run in runs):
        yield "That sampler fell short of the contract's convergence limits."


def shape_sentence(keys: LinkKeys, scores: str = "Scores") -> str:
    shape = keys.priors.shape
    if shape.sd != "estimate":
        return f"{scores} were centred within each set, under a Normal prior with SD {shape.sd:g}."
    return (
        f"{scores} were centred within each set, under a Normal prior whose SD was estimated for "
        f"that set (log-normal prior, median {shape.sd_prior.median:g}, log SD "
        f"{shape.sd_prior.log_sd:g})."
    )


def estimator_sentences(label: str, keys: LinkKeys, judge_estimated: bool) -> Methods:
    section = keys.estimators[label]
    yield f"The estimator {label} was {section['plugin']}."
    yield from described(
        section,
        "estimator",
        judge_estimated=judge_estimated,
        shape_sd_estimated=keys.priors.shape.fixed_sd is None,
        joint_scale=keys.safeguards is not None,
    )


def sets_named(sets: Sequence[str]) -> str:
    return listed(sets) if len(sets) <= 3 else f"{len(sets):,} sets"


def _beta(prior: BetaPrior) -> str:
    return f"Beta({prior.a:g}, {prior.b:g})"


def _normal(prior: NormalPrior) -> str:
    return f"Normal({prior.mean:g}, {prior.sd:g}²)"
