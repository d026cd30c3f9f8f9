"""A link's methods paragraph, from the stored contract and each plugin's own account."""

from collections.abc import Sequence

from cjlink.errors import listed
from cjlink.model import NormalPrior
from cjlink.model.literature import BRADLEY_TERRY_LUCE, MERCER
from cjlink.report.provenance import Credit, Methods, described
from cjlink.report.text import counted, number
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.phase_a_result import JudgeRecord, RankerRun
from cjlink.workflows.link.session import LinkSession, score_sources


def link_methods(session: LinkSession) -> Methods:
    run, terms = session.run, session.run.keys
    yield from _design(session)
    reference, runs, scores = run.input.reference, run.phase_a.runs, "Scores"
    its_terms = reference.contract.typed(LinkKeys) if reference else terms
    yield from judge_sentences(run.judge, its_terms)
    if reference:
        yield (
            "The judge's parameters and the hub's within-set scores came from a frozen rubric "
            "reference, which was fitted to the hub's judgements alone."
        )
    if reference and reference.contract.changes_to(run.contract, reference.phase_a_keys):
        its_scores = "The reference's scores"
        yield from phase_a_sentences(reference.phase_a.runs, its_terms, its_scores)
        yield shape_sentence(its_terms, its_scores)
        runs, scores = tuple(x for x in runs if reference.set_id not in x.sets), "All other scores"
    yield from phase_a_sentences(runs, terms, scores)
    sources = score_sources(session.links)
    if "brought" in sources:
        yield "Within-set scores that had been fitted elsewhere were used where they were given."
    if sources != {"brought"}:
        yield shape_sentence(terms, scores)
    yield (
        f"The offset, a spoke's mean less the hub's, had a {_normal(terms.priors.offset)} prior"
        + ", and each spoke was linked to the hub separately" * (len(run.input.spokes) > 1)
        + "."
    )
    judge_estimated = bool(run.judge.beta_sd or run.judge.epsilon_sd)
    for label in run.estimators:
        yield from estimator_sentences(label, terms, judge_estimated)
        links = [x for x in session.links if x.estimator == label]
        if run.judge.beta_source == "no_order" and any(map(run.learns_side_bias, links)):
            yield "It fitted a first-shown bias of its own, to the rows that gave an order."
        if failed := [x.spoke_id for x in links if x.status == "invalid"]:
            yield f"Its fit was invalid for {sets_named(failed)}."
    if any(link.interval_scope == "widened" for link in session.links):
        yield (
            "Where an estimator took the judge as known, the variance of its offset was raised to "
            "its mean squared error under a joint model of the two sets, whose judges could differ."
        )
    if terms.safeguards and terms.safeguards.weigh_repeats:
        yield "A judge's repeats of a pair were weighted by their estimated correlation."
    if apart := dict.fromkeys(x.spoke_id for x in session.links if x.status == "not linked"):
        yield f"For want of cross-set evidence, {sets_named(list(apart))} could not be linked."
    if parent := session.ledger.parent:
        was = f"{parent.contract.id}@{parent.contract.version}"
        yield f"This was a reanalysis of an earlier analysis under {was}."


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
    left_out = [f"{fate.reason}: {fate.judgements:,}" for fate in fates if not fate.used]
    yield (
        f"We used {counted(within, 'comparative judgement')} within sets and {cross:,} across them"
        + f", and left out the rest ({'; '.join(left_out)})" * bool(left_out)
        + "."
    )
    if run.keys.evidence.ties == "half":
        yield "A tie counted as half a win to each item."


def judge_sentences(judge: JudgeRecord, terms: LinkKeys) -> Methods:
    beta_prior, found = _normal(terms.priors.beta), []
    epsilon_prior = f"Beta({terms.priors.epsilon.a:g}, {terms.priors.epsilon.b:g})"
    for name, value, source, prior in (
        ("a first-shown bias", judge.beta, judge.beta_source, beta_prior),
        ("a lapse rate", judge.epsilon, judge.epsilon_source, epsilon_prior),
    ):
        if source == "estimated":
            how = f"the posterior mean from within-set judgements, under a {prior} prior"
            found.append(f"{name} of {number(value)} ({how})")
        elif source == "prior":
            found.append(f"{name} of {number(value)} (the mean of its {prior} prior)")
        elif source == "given" and value:
            found.append(f"{name} of {value:g} (set by the contract)")
    held = " and then held fixed" + ", except in the joint scale" * bool(terms.safeguards)
    yield (
        "Judgements followed a Bradley–Terry–Luce model (Bradley & Terry, 1952; Luce, 1959)"
        + f" with {listed(found)}, common to all judges{held}" * bool(found)
        + "."
    )
    yield from map(Credit, BRADLEY_TERRY_LUCE)
    if judge.beta_source == "no_order":
        yield "The rows behind this judge gave no order of presentation, so no bias was fitted."


def phase_a_sentences(
    runs: Sequence[RankerRun], terms: LinkKeys, scores: str = "Scores"
) -> Methods:
    for plugin in dict.fromkeys(run.stamp.plugin for run in runs):
        yield f"{scores} were first fitted from each set's own judgements, by {plugin}."
        if plugin == terms.phase_a["plugin"]:
            yield from described(terms.phase_a, "ranker")
    if any(run.fell_short for run in runs):
        yield "That sampler fell short of the contract's convergence limits."


def shape_sentence(terms: LinkKeys, scores: str = "Scores") -> str:
    shape = terms.priors.shape
    if shape.sd != "estimate":
        return f"{scores} were centred within each set, under a Normal prior with SD {shape.sd:g}."
    return (
        f"{scores} were centred within each set, under a Normal prior whose SD was estimated for "
        f"that set (log-normal prior, median {shape.sd_prior.median:g}, log SD "
        f"{shape.sd_prior.log_sd:g})."
    )


def estimator_sentences(label: str, terms: LinkKeys, judge_estimated: bool) -> Methods:
    section, shape_sd = terms.estimators[label], terms.priors.shape.sd == "estimate"
    yield f"The estimator {label} was {section['plugin']}."
    yield from described(
        section,
        "estimator",
        judge_estimated=judge_estimated,
        shape_sd_estimated=shape_sd,
        joint_scale=terms.safeguards is not None,
    )


def sets_named(sets: Sequence[str]) -> str:
    return listed(sets) if len(sets) <= 3 else f"{len(sets):,} sets"


def _normal(prior: NormalPrior) -> str:
    return f"Normal({prior.mean:g}, {prior.sd:g}²)"
