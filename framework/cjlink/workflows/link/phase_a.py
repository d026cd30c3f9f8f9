"""Run Phase A once, for all estimators, and only as far as they need it."""

from collections.abc import Collection, Iterable
from itertools import accumulate

from attrs import evolve

from cjlink.errors import InputError
from cjlink.kernel import gates
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest_texts
from cjlink.kernel.run import Run, run
from cjlink.model import Caveat, Ranking, RankingProblem, Workers, limits
from cjlink.model.estimator import Needs
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.keys import JudgeSource, LinkKeys
from cjlink.workflows.link.phase_a_result import JudgeRecord, PhaseA, RankerRun, SetScores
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
    keys = contract.typed(LinkKeys)
    known = settled or PhaseA(_stated_judge(keys, selection))
    unknown = [] if settled else known.judge.estimated
    if not (unknown or _lacks_scores(selection.input, keys, needs, known)):
        return known
    wants_draws = "draws" in needs
    if unknown:
        sets = _judges_sets(keys, selection)
        known = _scored(selection, contract, sets, known, unknown, wants_draws, seed, workers)
    if rest := [set_id for set_id in selection.sets if set_id not in known.sets]:
        known = _scored(selection, contract, rest, known, [], wants_draws, seed, workers)
    return known


def _judges_sets(keys: LinkKeys, selection: Selection) -> list[str]:
    """The sets from whose rows the judge is learnt."""
    guards = keys.safeguards
    return selection.joined_to_hub() if guards and guards.judge_from_joined_sets else selection.sets


def replayed(
    selection: Selection,
    contract: Contract,
    stored: PhaseA,
    runs: Iterable[RankerRun],
    workers: Workers,
) -> PhaseA:
    """The stored Phase A with these of its runs made again, each as it was made first."""
    last_run = {set_id: each for each in stored.runs for set_id in each.sets}
    again = stored
    for each in runs:
        # A set that was scored again later had no rows in this run, and so no effect on it.
        sets = [name for name in each.sets if last_run[name] is each and name in stored.sets]
        if not sets:
            continue
        unknown = stored.judge.estimated if each is stored.runs[0] else []
        has_draws = stored.sets[sets[0]].draws is not None
        start, seed = PhaseA(stored.judge), each.stamp.seed or 0
        found = _scored(selection, contract, sets, start, unknown, has_draws, seed, workers)
        judge = found.judge if unknown else again.judge
        again = evolve(again, judge=judge, sets=again.sets | found.sets)
    return again


def _scored(
    selection: Selection,
    contract: Contract,
    sets: list[str],
    known: PhaseA,
    unknown: list[str],
    wants_draws: bool,
    seed: int,
    workers: Workers,
) -> PhaseA:
    """Add these sets to what is known, and estimate the parts of the judge that are `unknown`."""
    keys, sizes = contract.typed(LinkKeys), selection.sizes(sets)
    min_draws = keys.evidence.draws_per_item * max(sizes) if wants_draws else 0
    limits.refuse_past(limits.ITEMS_IN_ONE_FIT, max(sizes), "items in one set", "Split the set.")
    mend = "Use an estimator that needs no draws."
    limits.refuse_past(limits.DRAW_CELLS, min_draws * sum(sizes), "Phase A draws × items", mend)

    rows, priors, judge = selection.within(sets), keys.priors, known.judge
    problem = RankingProblem(
        sizes=tuple(sizes),
        rows=selection.comparisons(rows, sets),
        beta=priors.beta if "beta" in unknown else judge.beta,
        epsilon=priors.epsilon if "epsilon" in unknown else judge.epsilon,
        shape_sd=priors.shape.sd_prior if priors.shape.sd == "estimate" else priors.shape.sd,
        min_draws=min_draws,
        seed=seed,
        workers=workers,
    )
    items = digest_texts(sets, *(selection.item_ids[set_id] for set_id in sets))
    digests = {"rows": selection.digest(rows), "items": items}
    attempt: Run[Ranking] = run(
        contract, "phase_a", problem, digests=digests, seed=seed, gate="gates.phase_a"
    )
    ranking = attempt.required()

    if "beta" in unknown:
        judge = evolve(judge, beta=ranking.beta.mean, beta_sd=ranking.beta.sd)
    if "epsilon" in unknown:
        judge = evolve(judge, epsilon=ranking.epsilon.mean, epsilon_sd=ranking.epsilon.sd)
    scores = dict(known.sets)
    for set_id, size, end, sd in zip(sets, sizes, accumulate(sizes), ranking.shape_sd, strict=True):
        own = slice(end - size, end)
        scores[set_id] = SetScores(
            points=ranking.points[own],
            sd=ranking.sd[own],
            draws=ranking.draws[:, own] if wants_draws else None,
            shape_sd=sd,
            observations=selection.judgements(selection.within([set_id])),
        )
    warnings = selection.repeat_warnings(rows)
    if attempt.audit and not attempt.audit["passed"]:
        said = f"Phase A's sampler fell short: {gates.failures(attempt.audit)}."
        warnings.append(Caveat("phase_a_diagnostics", said))
    made = RankerRun(
        sets=tuple(sets),
        stamp=attempt.stamp,
        audit=attempt.audit,
        diagnostics=ranking.diagnostics,
        warnings=tuple(evolve(each, concerns={"sets": sets}) for each in warnings),
    )
    return PhaseA(judge, scores, (*known.runs, made))


def _stated_judge(keys: LinkKeys, selection: Selection) -> JudgeRecord:
    """What the contract says of the judge. What is to be estimated stands at 0 for now."""
    rules, within = keys.judge, selection.within(_judges_sets(keys, selection))

    def source(name: str) -> JudgeSource:
        if not rules.has(name):
            return "absent"
        if getattr(rules, name) != "estimate":
            return "given"
        if not within.any():
            _refuse_only_ties(selection)
            if keys.safeguards:
                return "prior"
            has_others = any(selection.unusable(each, each).any() for each in selection.sets)
            row = "usable row" if has_others else "row"
            cause = f"judge.{name} is 'estimate', but no {row} compares two items of one set."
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
        stated = evolve(stated, beta=keys.priors.beta.mean, beta_sd=keys.priors.beta.sd)
    if stated.epsilon_source == "prior":
        prior = keys.priors.epsilon
        stated = evolve(stated, epsilon=prior.mean, epsilon_sd=prior.sd)
    return stated


def _refuse_only_ties(selection: Selection) -> None:
    if not selection.usable.any() and set(selection.rows["outcome"]) - {"skipped"} == {"tie"}:
        cause = "Every outcome is a tie, and the contract leaves ties out."
        mend = "Check the outcomes, or count a tie as half a win with --set evidence.ties=half."
        raise InputError(cause, mend, ", ".join(selection.rows["file"].unique()))


def _lacks_scores(
    given: LinkInput, keys: LinkKeys, needs: Collection[Needs], known: PhaseA
) -> bool:
    return any(
        ("points" in needs and set_id not in given.points)
        or ("draws" in needs and set_id not in given.draws)
        or ("rows" in needs and keys.priors.shape.sd == "estimate")
        for set_id in given.linked_sets
        if set_id not in known.sets
    )
