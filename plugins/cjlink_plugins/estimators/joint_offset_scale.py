"""E3-EP from version 2: the joint scale on the hub's and the spoke's rows."""

from collections.abc import Mapping
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np
from attrs import asdict, evolve, field, frozen

from cjlink.model import (
    Arrays,
    Estimate,
    FitFailure,
    Floats,
    Judge,
    LinkProblem,
    Pairs,
    ScaleConstants,
    ScaleProblem,
    Summary,
)
from cjlink.model.scale_model import Conduct
from cjlink_plugins.descriptions import CSEKE_HESKES, GILMOUR, MINKA, joint_text
from cjlink_plugins.estimators.joint_offset_ep import (
    USE_MCMC,
    JointOffsetEp,
    LinkEpSettings,
    not_gaussian,
)
from cjlink_plugins.numerics.dense import contrast_variance
from cjlink_plugins.scale.mixture import Mixture
from cjlink_plugins.scale.settings import ScaleEpSettings
from cjlink_plugins.scale.v1.joint_scale_ep import fit_by_ep
from cjlink_plugins.scale.v2 import joint_scale_ep as version_2
from cjlink_plugins.scale.v2.settings import EpSettings

_OF_THE_ITEMS = {"n_hub", "mean", "covariance", "loading", "own_variance"}
"""The rest of a state holds the constants."""


@frozen
class LinkScaleSettings(LinkEpSettings):
    """The settings of version 1 serve where the judge is held fixed.

    Parameters
    ----------
    joint : ScaleEpSettings
        How the joint scale is fitted. Its self-check takes the limits named for the offset.
    """

    joint: ScaleEpSettings = field(factory=ScaleEpSettings)


@frozen
class LinkScaleSettings3(LinkEpSettings):
    """The settings of version 1 serve where the judge is held fixed.

    Parameters
    ----------
    joint : EpSettings
        How the joint scale is fitted.
    """

    joint: EpSettings = field(factory=EpSettings)


class _JointFit(NamedTuple):
    belief: Mixture
    constants: ScaleConstants
    diagnostics: dict[str, Any]


class JointOffsetScale(JointOffsetEp):
    """This is E3-EP under `standard@2`, and it has the failure codes of version 1.

    It learns each set's spread and the judges from all the link's rows, so rows across are enough.
    It obeys `priors.offset` and `priors.shape`, and holds a stated or a reference's judge fixed.
    With a reference it has no ties, sharpness or clusters, which would change the unit in which the
    grades were calibrated. With `carry_judge_sd` off, it is version 1. The large engine keeps only
    each item's SD and its covariance with the offset, so `item_covariance` is then an
    approximation.
    """

    version = 2
    summary = "The joint scale on the hub and spoke: every row, ties too, and judges who differ."
    credit: ClassVar[tuple[str, ...]] = (MINKA, CSEKE_HESKES)
    tolerance = 5e-3
    needs_joint_scale = True
    Settings: ClassVar[type[Any]] = LinkScaleSettings
    how = "by expectation propagation (Minka, 2001), with a self-check (Cseke & Heskes, 2011)"

    def describe(self, settings: LinkEpSettings, facts: Mapping[str, Any]) -> str:
        if not (settings.carry_judge_sd and facts.get("joint_scale")):
            return super().describe(settings, facts)
        return (
            f"{joint_text(self.how, facts, settings.learn_shape_sd)} Its model was the joint "
            "scale, which learns from all those rows whatever the contract or a reference leaves "
            "open of the judges, allows them to differ, and weighs repeats."
        )

    def fit(self, problem: LinkProblem, settings: LinkEpSettings) -> Estimate:
        judged = problem.judged
        if not (judged and settings.carry_judge_sd and isinstance(settings, self.Settings)):
            return super().fit(problem, settings)
        if not settings.learn_shape_sd:
            judged = evolve(judged, stated=evolve(judged.stated, item_sd=problem.shape_sd))
        try:
            return _joint_estimate(problem, judged, self._joint_fit(judged, settings))
        except FitFailure as failure:
            message = f"{failure.message} {USE_MCMC}"
            raise FitFailure(failure.code, message, failure.diagnostics) from None

    def _joint_fit(self, judged: ScaleProblem, settings: Any) -> _JointFit:
        joint = evolve(
            settings.joint,
            max_shift=settings.max_offset_shift,
            max_sd_ratio=settings.max_offset_sd_ratio,
            tail_from=settings.tail_from,
        )
        found = fit_by_ep(judged, joint)
        check = found.diagnostics.pop("self_check")
        diagnostics = found.diagnostics | _of_any_fit(found.constants, settings)
        diagnostics["offset_check"] = {name: float(of_sets[1]) for name, of_sets in check.items()}
        if found.doubtful.any():
            raise not_gaussian(diagnostics)
        return _JointFit(found.belief, found.constants, diagnostics)

    def predict(self, state: Arrays, pairs: Pairs, judge: Judge) -> Floats:
        """Under the joint scale, it is for a new judge, and given that the pair is not a tie."""
        if "n_hub" not in state:
            return super().predict(state, pairs, judge)
        stored: dict[str, Any] = {name: state[name] for name in state.keys() - _OF_THE_ITEMS}
        found = ScaleConstants(**stored)
        one_set = (pairs.a < state["n_hub"]) == (pairs.b < state["n_hub"])
        lead = state["mean"][pairs.a] - state["mean"][pairs.b]
        variance = _pair_variance(state, pairs)
        a_wins, b_wins = found.new_chances(lead, variance, one_set, pairs.ordered)
        return a_wins / (a_wins + b_wins)

    def contrast_covariance(self, state: Arrays, pairs: Pairs) -> Floats:
        if "covariance" in state:
            return super().contrast_covariance(state, pairs)
        own, moves = state["own_variance"], state["loading"][pairs.a] - state["loading"][pairs.b]
        covariance = np.outer(moves, moves)
        for (one, sign), (other, way) in product([(pairs.a, 1), (pairs.b, -1)], repeat=2):
            covariance += np.equal.outer(one, other) * (sign * way * own[other])
        return covariance


class JointOffsetScale3(JointOffsetScale):
    """This is E3-EP under `standard@3`: version 2, on version 2 of the joint scale.

    It stays in the unit of the published design, and the offset has exactly the contract's prior.
    A class that was judged mostly apart has a level of its own. A judge who guesses, keeps to one
    side or chooses the worse has no say, and the diagnostic `judgements_without_say` counts their
    judgements. It has no self-check, so it fails only with `ep_not_converged`.
    """

    version = 3
    summary = "The joint scale on the hub and spoke, with classes, and no say for a bad judge."
    credit = (MINKA, GILMOUR)
    Settings = LinkScaleSettings3
    how = (
        "by expectation propagation (Minka, 2001), with the SDs found by average information "
        "(Gilmour et al., 1995)"
    )

    def _joint_fit(self, judged: ScaleProblem, settings: Any) -> _JointFit:
        found = version_2.fit_by_ep(judged, settings.joint)
        diagnostics = found.diagnostics | _of_any_fit(found.constants, settings)
        without_say = judged.rows.count[found.conduct != Conduct.SOUND]
        diagnostics["judgements_without_say"] = int(without_say.sum())
        return _JointFit(found.belief, found.constants, diagnostics)


def _of_any_fit(constants: ScaleConstants, settings: LinkEpSettings) -> dict[str, Any]:
    return {
        "controls": asdict(settings),
        "convergence_code": 0,
        "shape_sd": constants.item_sd.tolist(),
    }


def _joint_estimate(problem: LinkProblem, judged: ScaleProblem, found: _JointFit) -> Estimate:
    belief, constants, diagnostics = found
    in_hub = judged.set_of == 0
    if belief.is_factorised:
        mean, covariance = belief.item_moments(in_hub / in_hub.sum())
        state = {"mean": mean, "covariance": covariance}
        variance = covariance.diagonal()
        of_offset = covariance[problem.n_hub :, problem.n_hub :].mean()
    else:
        state, of_offset = _along_the_offset(belief)
        variance = state["own_variance"] + state["loading"] ** 2
    offset = Summary.normal(problem.offset_prior.mean, problem.offset_prior.sd)
    # Ties may be all that crosses, and `problem.cross` has none of those.
    if judged.crosses or problem.informative:
        offset = Summary.normal(state["mean"][~in_hub].mean(), np.sqrt(of_offset))
    items = Summary.normal(state["mean"], np.sqrt(variance.clip(0)))
    state |= {name: np.asarray(value) for name, value in constants.keywords().items()}
    state["n_hub"] = np.asarray(problem.n_hub)
    return Estimate(
        offset=offset, items=items, state=state, diagnostics=diagnostics, constants=constants
    )


def _along_the_offset(belief: Mixture) -> tuple[dict[str, Floats], float]:
    """A large fit keeps how each item moves with the offset, and takes the rest as its own."""
    layout = belief.layout
    hub, spoke = layout.set_means.toarray()
    items, offset = belief.rows(layout.items, hub), belief.sums((spoke - hub)[None], np.eye(1))
    (with_offset,), (sd,) = offset.with_unknowns, offset.estimate.sd
    loading = (layout.item_matrix @ with_offset - hub @ with_offset) / sd
    own = (items.sd**2 - loading**2).clip(0)
    return {"mean": items.mean, "loading": loading, "own_variance": own}, float(sd**2)


def _pair_variance(state: Arrays, pairs: Pairs) -> Floats:
    if "covariance" in state:
        return contrast_variance(state["covariance"], pairs.a, pairs.b)
    own, loading = state["own_variance"], state["loading"]
    return np.asarray(
        (own[pairs.a] + own[pairs.b]) * (pairs.a != pairs.b)
        + (loading[pairs.a] - loading[pairs.b]) ** 2
    )
