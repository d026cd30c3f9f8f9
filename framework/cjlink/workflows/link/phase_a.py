"""Run Phase A once, for all estimators, and only as far as they need it."""

from collections.abc import Collection, Iterable

from attrs import evolve

from cjlink.errors import InputError
from cjlink.kernel import gates
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest_texts
from cjlink.kernel.dispatch import dispatch, plugin_for, stamp
from cjlink.model import Moments, Ranking, RankingProblem, Workers, limits
from cjlink.model.estimator import Needs
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.keys import JudgeSource, LinkKeys
from cjlink.workflows.link.phase_a_result import JudgeRecord, PhaseA, RankerRun, SetScores
from cjlink.workflows.link.repeats import AS_COPIES
from cjlink.workflows.link.selection import Selection


def run_phase_a(
    selection: Selection,
    contract: Contract,
    needs: Collection[Needs],
    seed: int,
    workers: Workers,
    settled: PhaseA | None = None,
) -> PhaseA:
    """What is `settled` stays as it is: its judge is held fixed while other sets are scored."""
    terms = contract.typed(LinkKeys)
    judge = settled.judge if settled else _stated_judge(terms, selection)
    known = settled or PhaseA(judge)
    unknown = [name for name, how in judge.sources.items() if how == "estimated" and not settled]
    if not (unknown or _lacks_scores(selection.input, terms, needs, known)):
        return known
    sets = [set_id for set_id in selection.sets if set_id not in known.sets]
    if unknown and (joined := _judges_sets(terms, selection)) != sets:
        known = _scored(
            selection, contract, joined, known, unknown, "draws" in needs, seed, workers
        )
        sets, unknown = [set_id for set_id in sets if set_id not in joined], []
    return _scored(selection, contract, sets, known, unknown, "draws" in needs, seed, workers)


def _judges_sets(terms: LinkKeys, selection: Selection) -> list[str]:
    """The sets from whose rows the judge is learnt."""
    guards = terms.safeguards
    return selection.joined_to_hub() if guards and guards.judge_from_joined_sets else selection.sets


def replayed(
    selection: Selection,
    contract: Contract,
    stored: PhaseA,
    runs: Iterable[RankerRun],
    workers: Workers,
) -> PhaseA:
    """The stored Phase A with these of its runs made again, each as it was made first."""
    again, last_run = stored, {set_id: run for run in stored.runs for set_id in run.sets}
    for run in runs:
        # A set that was scored again later had no rows in this run, and so no effect on it.
        if not (sets := [s for s in run.sets if last_run[s] is run and s in stored.sets]):
            continue
        estimated = [name for name, how in stored.judge.sources.items() if how == "estimated"]
        unknown = estimated if run is stored.runs[0] else []
        draws, seed = stored.sets[sets[0]].draws is not None, run.stamp.seed or 0
        found = _scored(
            selection, contract, sets, PhaseA(stored.judge), unknown, draws, seed, workers
        )
        again = evolve(
            again, judge=found.judge if unknown else again.judge, sets=again.sets | found.sets
        )
    return again


def _scored(
    selection: Selection,
    contract: Contract,
    sets: list[str],
    known: PhaseA,
    unknown: list[str],
    draws: bool,
    seed: int,
    workers: Workers,
) -> PhaseA:
    """Add these sets to what is known, and estimate the parts of the judge that are `unknown`."""
    terms, judge = contract.typed(LinkKeys), known.judge
    sizes = tuple(len(selection.item_ids[set_id]) for set_id in sets)
    min_draws = terms.evidence.draws_per_item * max(sizes) * draws
    limits.refuse_past(limits.ITEMS_IN_ONE_FIT, max(sizes), "items in one set", "Split the set.")
    mend = "Use an estimator that needs no draws."
    limits.refuse_past(limits.DRAW_CELLS, min_draws * sum(sizes), "Phase A draws × items", mend)
    rows, shape = selection.within(sets), terms.priors.shape
    problem = RankingProblem(
        sizes=sizes,
        rows=selection.comparisons(rows, sets),
        beta=terms.priors.beta if "beta" in unknown else judge.beta,
        epsilon=terms.priors.epsilon if "epsilon" in unknown else judge.epsilon,
        shape_sd=shape.sd_prior if shape.sd == "estimate" else shape.sd,
        min_draws=min_draws,
        seed=seed,
        workers=workers,
    )
    plugin, settings = plugin_for(contract, "phase_a")
    ranking: Ranking = dispatch(plugin, "fit", problem, settings)
    for name in unknown:
        found: Moments = getattr(ranking, name)
        judge = evolve(judge, **{name: found.mean, f"{name}_sd": found.sd})  # type: ignore[arg-type]
    items = digest_texts(sets, *(selection.item_ids[set_id] for set_id in sets))
    unweighed = [caution.message for caution in selection.repeat_cautions(rows)]
    run = RankerRun(
        sets=tuple(sets),
        stamp=stamp(contract, plugin, {"rows": selection.digest(rows), "items": items}, seed),
        audit=gates.audit(ranking.sampler, terms.gates.phase_a) if ranking.sampler else None,
        diagnostics=ranking.diagnostics | ({AS_COPIES: unweighed} if unweighed else {}),
    )
    scores, start = dict(known.sets), 0
    for set_id, size, shape_sd in zip(sets, sizes, ranking.shape_sd, strict=True):
        own = slice(start, start := start + size)
        scores[set_id] = SetScores(
            points=ranking.points[own],
            sd=ranking.sd[own],
            draws=ranking.draws[:, own] if draws else None,
            shape_sd=shape_sd,
            observations=selection.judgements(selection.within([set_id])),
        )
    return PhaseA(judge, scores, (*known.runs, run))


def _stated_judge(terms: LinkKeys, selection: Selection) -> JudgeRecord:
    """What the contract says of the judge. What is to be estimated stands at 0 for now."""
    rules, within = terms.judge, selection.within(_judges_sets(terms, selection))

    def source(name: str) -> JudgeSource:
        if not rules.has(name):
            return "absent"
        if getattr(rules, name) != "estimate":
            return "given"
        if not within.any():
            _refuse_only_ties(selection)
            if terms.safeguards:
                return "prior"
            usable = "usable " * any(selection.unusable(s, s).any() for s in selection.sets)
            cause = f"judge.{name} is 'estimate', but no {usable}row compares two items of one set."
            raise InputError(cause, "Give the judge: --set judge.beta=0 --set judge.epsilon=0.05.")
        return "no_order" if name == "beta" and not selection.ordered[within].any() else "estimated"

    stated = JudgeRecord(
        beta=0.0 if rules.beta == "estimate" else rules.beta,
        epsilon=0.0 if rules.epsilon == "estimate" else rules.epsilon,
        beta_sd=None,
        epsilon_sd=None,
        beta_source=source("beta"),
        epsilon_source=source("epsilon"),
        variant=rules.variant,
    )
    if stated.beta_source == "prior":
        stated = evolve(stated, beta=terms.priors.beta.mean, beta_sd=terms.priors.beta.sd)
    if stated.epsilon_source == "prior":
        prior = terms.priors.epsilon
        stated = evolve(stated, epsilon=prior.mean, epsilon_sd=prior.sd)
    return stated


def _refuse_only_ties(selection: Selection) -> None:
    if not selection.usable.any() and set(selection.rows["outcome"]) - {"skipped"} == {"tie"}:
        cause = "Every outcome is a tie, and the contract leaves ties out."
        mend = "Check the outcomes, or count a tie as half a win with --set evidence.ties=half."
        raise InputError(cause, mend, ", ".join(selection.rows["file"].unique()))


def _lacks_scores(
    given: LinkInput, terms: LinkKeys, needs: Collection[Needs], known: PhaseA
) -> bool:
    return any(
        ("points" in needs and set_id not in given.points)
        or ("draws" in needs and set_id not in given.draws)
        or ("rows" in needs and terms.priors.shape.sd == "estimate")
        for set_id in (given.hub, *given.spokes)
        if set_id not in known.sets
    )
