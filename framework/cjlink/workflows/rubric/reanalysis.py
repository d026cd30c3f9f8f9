"""A reference, and a cohort that was linked to one, fitted again."""

from attrs import evolve

from cjlink.kernel.registry import registry
from cjlink.model import Workers
from cjlink.model.workers import one_blas_thread
from cjlink.workflows.interface import Extent, Request
from cjlink.workflows.link.estimators import estimator_of
from cjlink.workflows.link.fit import refitted
from cjlink.workflows.link.phase_a import replayed
from cjlink.workflows.link.reanalysis import rebuilt_estimators, rebuilt_session
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_record import load_reference
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.reanalysis import refuse_estimators
from cjlink.workflows.rubric.findings import reference_of
from cjlink.workflows.rubric.fit import calibrate
from cjlink.workflows.rubric.run import frozen_hub, hub_selection, scored_hub

# Cautions about the files that a reference was made from, which no contract changes.
_ABOUT_THE_INPUT = ("other_sets", "unjudged")


def rebuilt_reference(
    old: FrozenHub, request: Request, workers: Workers, wants_draws: bool = False
) -> FrozenHub:
    refuse_estimators(request)
    contract, seed = request.contract, old.phase_a.runs[0].stamp.seed or 0
    draws = wants_draws or old.scores.draws is not None
    hub_selection(old.evidence, contract)  # Refuses rows that the contract does not allow.
    phase_a = old.phase_a
    if _needs_scoring(old, request, wants_draws):
        seed = seed if request.seed is None else request.seed
        phase_a = scored_hub(old.evidence, contract, draws, seed, workers)
    cautions = [each for each in old.rubric.warnings if each.code in _ABOUT_THE_INPUT]
    labels = old.items["label"].dropna()
    new = frozen_hub(
        old.evidence, phase_a, labels, old.rubric.levels, old.trait, contract, cautions
    )
    return evolve(new, provenance=old.provenance)


def _needs_scoring(old: FrozenHub, request: Request, wants_draws: bool) -> bool:
    return (
        bool(old.contract.changes_to(request.contract, old.phase_a_keys))
        or request.seed not in (None, old.phase_a.runs[0].stamp.seed)
        or (wants_draws and old.scores.draws is None)
    )


def rebuilt_cohort(old: LinkSession, request: Request, workers: Workers) -> LinkSession:
    """The reference is fitted again first, if anything that it read has changed."""
    given, reference = old.run.given, reference_of(old)
    contract, labels = rebuilt_estimators(old.run, request)
    wants_draws = any(estimator_of(contract, label).needs == "draws" for label in labels)
    of_hub = evolve(request, estimators=(), seed=None)
    recalibrate = reference.contract.changes_to(contract, ["rubric", "safeguards.level_order_z"])
    if not (recalibrate or _needs_scoring(reference, of_hub, wants_draws)):
        return rebuilt_session(old, request, workers)
    # Scores that were brought for the hub are the old reference's.
    points, draws = (
        {s: x for s, x in brought.items() if s != given.hub}
        for brought in (given.points, given.draws)
    )
    reference = rebuilt_reference(reference, of_hub, workers, wants_draws)
    return rebuilt_session(
        old, request, workers, evolve(given, reference=reference, points=points, draws=draws)
    )


def refitted_reference(old: FrozenHub, extent: Extent, workers: Workers) -> FrozenHub:
    """Its calibrations from the stored scores and, unless the extent is the usual, those too."""
    phase_a, rubric, scores = old.phase_a, old.rubric, old.items
    if extent.plugins & rubric.calibrations.keys():
        installed_named = rubric.stamp.plugin in registry().plugins
        contract = old.contract.amended(
            {} if installed_named else {"rubric.plugin": rubric.point_method}
        )
        rubric = calibrate(scores, scores.pop("label").dropna(), rubric.levels, contract, None)
        # Version 1 of the format has none to compare with.
        rubric = rubric if old.rubric.specimens else evolve(rubric, specimens={})
    if extent.depth != "usual":
        runs = [run for run in phase_a.runs if run.stamp.plugin in extent.plugins]
        with one_blas_thread():
            selection = hub_selection(old.evidence, old.contract)
            phase_a = replayed(selection, old.contract, phase_a, runs, workers)
    return evolve(old, phase_a=phase_a, rubric=rubric)


def refitted_cohort(old: LinkSession, extent: Extent, workers: Workers) -> LinkSession:
    again = refitted(old, extent, workers)
    reference = refitted_reference(load_reference(reference_of(old)), extent, workers)
    return evolve(again, run=evolve(again.run, given=evolve(again.run.given, reference=reference)))
