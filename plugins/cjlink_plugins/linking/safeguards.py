"""The safeguards that `standard` adds to the published design."""

import numpy as np

from cjlink.errors import listed
from cjlink.model import (
    BroughtScores,
    Contradiction,
    FitFailure,
    JointModel,
    LinkDesign,
    LinkModel,
    Locations,
    Note,
    OffsetOnScale,
    RepeatProblem,
    RowWeights,
    Safeguard,
    ScaleFit,
    ScaleProblem,
)
from cjlink.model.columns import coded
from cjlink.model.scale_model import repeat_weight
from cjlink_plugins.linking import widening
from cjlink_plugins.linking.brought_scores import contradiction
from cjlink_plugins.linking.design import design_warnings, one_way_warnings
from cjlink_plugins.linking.settings import SafeguardSettings, SafeguardSettings2


class StandardSafeguards(Safeguard[SafeguardSettings]):
    """An offset's variance is raised to its mean squared error under the joint scale of its sets.

    That scale has the link's own priors, and holds a stated or a reference's judge fixed. Repeats
    are weighed by Kish's design effect, with ρ from a joint scale that has no tastes, sharpness or
    lapses. A thinly joined class is sought by a spectral sweep. Brought scores are tested by a
    logistic regression of the outcomes on them, in each set and then in both together.
    """

    id = "standard_safeguards"
    version = 1
    summary = "Widens intervals by the joint scale, weighs repeats, and warns of weak designs."
    description = (
        "Where an estimator took the judge as known, the variance of its offset was raised to "
        "its mean squared error under a joint model of the two sets, whose judges could differ."
    )
    Settings = SafeguardSettings

    def joint_model(self, link: LinkModel, settings: SafeguardSettings) -> JointModel | None:
        return widening.joint_model(link)

    def offset_on_scale(
        self, problem: ScaleProblem, fit: ScaleFit, settings: SafeguardSettings
    ) -> OffsetOnScale:
        return widening.offset_on_scale(problem, fit)

    def widen(self, own: Locations, joint: OffsetOnScale, settings: SafeguardSettings) -> Locations:
        return widening.widened(own, joint)

    def weigh_repeats(self, problem: RepeatProblem, settings: SafeguardSettings) -> RowWeights:
        lower, higher = np.minimum(problem.a, problem.b), np.maximum(problem.a, problem.b)
        sitting = coded(lower, higher, *problem.levels)
        repeats = np.bincount(sitting, problem.count).astype(float)[sitting]
        repeated_share = np.average(1 - 1 / repeats, weights=problem.count)
        if repeated_share == 0 or repeated_share < problem.min_share:
            return RowWeights(np.ones(len(repeats)))

        # The terms that are left out have little bearing on ρ.
        terms = problem.terms.but(taste=False, sharpness=False, lapse=False, repeats=True)
        try:
            rho = problem.rho(terms)
        except FitFailure as failure:
            # Taking repeats for copies claims least, and one set's failure spoils no other link.
            return RowWeights(repeat_weight(repeats, 1.0), (_as_copies(problem.sets, failure),))
        return RowWeights(repeat_weight(repeats, rho))

    def check_design(self, design: LinkDesign, settings: SafeguardSettings) -> tuple[Note, ...]:
        return tuple(design_warnings(design, settings))

    def check_scores(
        self, brought: BroughtScores, settings: SafeguardSettings
    ) -> Contradiction | None:
        return contradiction(brought)


class StandardSafeguards2(StandardSafeguards):
    """This is version 1, for version 2 of the joint scale, which stays in the link's own unit.

    A class that was judged mostly apart has a level of its own there. A judge who guesses, keeps to
    one side or chooses the worse has no say, unless the hub is a reference. It also warns where one
    set won every judgement across.
    """

    version = 2
    summary = "Also allows for thinly joined classes, and for judges who should have no say."
    Settings = SafeguardSettings2

    def joint_model(self, link: LinkModel, settings: SafeguardSettings) -> JointModel | None:
        assert isinstance(settings, SafeguardSettings2)
        model = super().joint_model(link, settings)
        if model is None:
            return None
        return widening.with_classes_and_conduct(model, link, settings.class_sd)

    def check_design(self, design: LinkDesign, settings: SafeguardSettings) -> tuple[Note, ...]:
        return (*super().check_design(design, settings), *one_way_warnings(design))


def _as_copies(sets: tuple[str, ...], failure: FitFailure) -> Note:
    where = "within" if len(sets) == 1 else "across"
    said = (
        f"The fit that weighs the repeats {where} {listed(sets)} failed ({failure.code}), so the "
        "judgements of one pair by one judge count as one. If they are independent, count them in "
        "full with --set safeguards.weigh_repeats=false."
    )
    return Note("repeats_as_copies", said, warning=True)
