"""Run Phase A once, for all estimators, and only as far as they need it."""

from collections.abc import Collection
from typing import Any

from attrs import evolve

from cjlink.errors import InputError
from cjlink.kernel import gates
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest_texts
from cjlink.kernel.dispatch import dispatch, plugin_for, stamp
from cjlink.model import Moments, Ranking, RankingProblem, Workers, limits
from cjlink.model.estimator import Needs
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.phase_a_result import JudgeRecord, PhaseA, RankerRun, SetScores
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.link.terms import JudgeSource, LinkTerms


def phase_a_terms(contract: Contract) -> list[Any]:
    """All that Phase A reads in a contract."""
    terms = contract.terms(LinkTerms)
    priors, rules = terms.priors, terms.evidence
    model = [priors.shape, priors.beta, priors.epsilon, terms.judge, rules.ties]
    return [*model, contract.values["phase_a"], terms.gates.phase_a, rules.draws_per_item]


def run_phase_a(
    selection: Selection,
    contract: Contract,
    needs: Collection[Needs],
    seed: int,
    workers: Workers,
    settled: PhaseA | None = None,
) -> PhaseA:
    """What is `settled` stays as it is: its judge is held fixed while other sets are scored."""
    terms = contract.terms(LinkTerms)
    judge = settled.judge if settled else _stated_judge(terms, selection)
    known = settled or PhaseA(judge)
    unknown = [name for name, how in judge.sources.items() if how == "estimated" and not settled]
    if not (unknown or _lacks_scores(selection.input, terms, needs, known)):
        return known
    sets = [set_id for set_id in selection.sets if set_id not in known.sets]
    sizes = tuple(len(selection.item_ids[set_id]) for set_id in sets)
    min_draws = terms.evidence.draws_per_item * max(sizes) * ("draws" in needs)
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
    run = RankerRun(
        sets=tuple(sets),
        stamp=stamp(contract, plugin, {"rows": selection.digest(rows), "items": items}, seed),
        audit=gates.audit(ranking.sampler, terms.gates.phase_a) if ranking.sampler else None,
        diagnostics=ranking.diagnostics,
    )
    scores, start = dict(known.sets), 0
    for set_id, size, shape_sd in zip(sets, sizes, ranking.shape_sd, strict=True):
        own = slice(start, start := start + size)
        scores[set_id] = SetScores(
            points=ranking.points[own],
            sd=ranking.sd[own],
            draws=ranking.draws[:, own] if "draws" in needs else None,
            shape_sd=shape_sd,
            observations=selection.judgements(selection.within([set_id])),
        )
    return PhaseA(judge, scores, (*known.runs, run))


def _stated_judge(terms: LinkTerms, selection: Selection) -> JudgeRecord:
    """What the contract says of the judge. What is to be estimated stands at 0 for now."""
    rules, within = terms.judge, selection.within(selection.sets)

    def source(name: str) -> JudgeSource:
        if not rules.has(name):
            return "absent"
        if getattr(rules, name) != "estimate":
            return "given"
        if not within.any():
            cause = f"judge.{name} is 'estimate', but no row compares two items of one set."
            raise InputError(cause, "Give the judge: --set judge.beta=0 --set judge.epsilon=0.05.")
        return "no_order" if name == "beta" and not selection.ordered[within].any() else "estimated"

    return JudgeRecord(
        beta=0.0 if rules.beta == "estimate" else rules.beta,
        epsilon=0.0 if rules.epsilon == "estimate" else rules.epsilon,
        beta_sd=None,
        epsilon_sd=None,
        beta_source=source("beta"),
        epsilon_source=source("epsilon"),
        variant=rules.variant,
    )


def _lacks_scores(
    given: LinkInput, terms: LinkTerms, needs: Collection[Needs], known: PhaseA
) -> bool:
    return any(
        ("points" in needs and set_id not in given.points)
        or ("draws" in needs and set_id not in given.draws)
        or ("rows" in needs and terms.priors.shape.sd == "estimate")
        for set_id in (given.hub, *given.spokes)
        if set_id not in known.sets
    )
