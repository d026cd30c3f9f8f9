"""What a session concludes, and the keys of the contract on which that depends."""

from collections.abc import Iterable

from cjlink.workflows.lineage import Analysis, Conclusion, direction
from cjlink.workflows.link.ledger import EarlierLink
from cjlink.workflows.link.phase_a_result import phase_a_keys
from cjlink.workflows.link.session import LinkSession


def session_analysis(session: LinkSession) -> Analysis:
    run = session.run
    reads = [*link_keys(run.estimators), *phase_a_keys(run.phase_a, run.keys), "gates.stopping"]
    reads += ["scale", "priors"] * bool(run.keys.safeguards)
    reads += ["gates.mcmc_audit"] * any(link.diagnostics.sampler for link in session.links)
    reads += ["evidence.draws_per_item"] * bool(run.input.draws)
    return Analysis(
        contract=run.contract,
        seed=run.seed,
        reads=tuple(reads),
        conclusions=tuple(offset_conclusion(EarlierLink.of(link)) for link in session.links),
        reference=run.input.reference.digest if run.input.reference else "",
    )


def link_keys(estimators: Iterable[str]) -> list[str]:
    """What any link reads beside Phase A, and beside the gate on a sampler."""
    rules = [f"evidence.{rule}" for rule in ("skipped", "graded", "between_spokes")]
    return [
        "priors.offset",
        "safeguards",
        "gates.warnings",
        *rules,
        *(f"estimators.{x}" for x in estimators),
    ]


def by_estimator(what: str, link: EarlierLink) -> tuple[str, tuple[str, ...]]:
    """A conclusion's name and aliases. Under another contract, its estimator may be relabelled."""
    return f"{what} by {link.estimator}", (f"{what} by {link.plugin}", what)


def offset_conclusion(link: EarlierLink) -> Conclusion:
    named, found = by_estimator(f"offset of {link.spoke_id}", link), link.offset
    if link.status != "linked":
        return Conclusion(*named, "logits", verdict=link.status)
    ends = found.delta_lower, found.delta_upper
    return Conclusion(*named, "logits", found.delta_mean, *ends, direction(*ends))
