"""The joint scale by expectation propagation, checked along each set."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import asdict

from cjlink.model import (
    Arrays,
    FitFailure,
    Mask,
    ScaleConstants,
    ScaleFit,
    ScaleProblem,
    Summary,
    Term,
)
from cjlink_plugins.descriptions import CSEKE_HESKES, MINKA
from cjlink_plugins.scale.belief import Belief, JointScale, constants_of, scale_fit
from cjlink_plugins.scale.mixture import Mixture
from cjlink_plugins.scale.settings import ScaleEpSettings
from cjlink_plugins.scale.terms import TERMS
from cjlink_plugins.scale.v1.fit import central_fit
from cjlink_plugins.scale.v1.integrate import integrate
from cjlink_plugins.scale.v1.model import Model
from cjlink_plugins.scale.v1.self_check import self_check

_USE_MCMC = "--method MCMC samples the same model, whatever its shape."


class JointScaleEp(JointScale[ScaleEpSettings]):
    """There is a Gaussian site for each distinct row, and the constants take Newton steps beside
    them.

    Each tilt is averaged over two values of the judge's sharpness. Variances are the costly part,
    so in all but small designs they are frozen for a round of sweeps, and the fit ends when the
    sites match under fresh ones. The dense engine is exact: it eliminates the unknowns of each
    judge or level of a cluster, and factorises the rest.

    The large engine estimates variances from perturbation samples, so its items' SDs have a little
    Monte Carlo error, which depends on the seed and the order of the items. Differences between up
    to 50 sets, and whatever `compare` gives, are solved exactly for the sites. Where it holds the
    lapse rate and the items' SDs at their estimates, `epsilon_sd` is missing and `unit_integrated`
    is false.

    What is reported is a mixture's mean and SD. The lapse rate is integrated over by refitting at a
    few values, and the tastes' SD on a grid. The items' SDs and the sharpnesses add their
    uncertainty to first order. The thresholds and the other SDs are point estimates. With few
    items, rank ranges and the reliability come from joint draws, and otherwise from means and SDs.
    A folder stores the sites, and no covariance.
    """

    id = "joint_scale_ep"
    version = 1
    summary = "Every set on one scale, by expectation propagation. Fast and self-checking."
    description = (
        "The posterior was approximated by expectation propagation (Minka, 2001), and checked "
        "along the sets (Cseke & Heskes, 2011)."
    )
    credit = (MINKA, CSEKE_HESKES)
    advice = _USE_MCMC
    tolerance = 5e-3
    Settings = ScaleEpSettings

    def fit(self, problem: ScaleProblem, settings: ScaleEpSettings) -> ScaleFit:
        try:
            found = fit_by_ep(problem, settings, self.terms)
            return scale_fit(**found._asdict())
        except FitFailure as failure:
            message = f"{failure.message} {_USE_MCMC}"
            raise FitFailure(failure.code, message, failure.diagnostics) from None

    def belief(self, problem: ScaleProblem, fit: ScaleFit, settings: ScaleEpSettings) -> Belief:
        return Mixture.of(Model(problem, settings, self.terms), fit.state, settings)


class EpFit(NamedTuple):
    """The posterior, with the other arguments of `scale_fit`."""

    belief: Mixture
    constants: ScaleConstants
    sharpness: Summary | None
    caution: Summary | None
    doubtful: Mask
    state: Arrays
    diagnostics: dict[str, Any]


def fit_by_ep(
    problem: ScaleProblem, settings: ScaleEpSettings, table: Sequence[Term] = TERMS
) -> EpFit:
    """The five stages of the fit."""
    model = Model(problem, settings, table)
    centre = central_fit(model)
    if not centre.settled:
        message = "Expectation propagation did not settle within max_rounds."
        raise FitFailure("ep_not_converged", message)
    integrated = integrate(model, centre, settings.plug_in_below)
    check = self_check(model, centre.posterior, settings)
    diagnostics = {
        "controls": asdict(settings),
        "engine": model.policy.name,
        "unknowns": model.layout.size,
        "rounds": centre.start.number,
        "taste_sd_integrated": centre.taste is not None,
        "unit_integrated": integrated.unit_integrated,
        "self_check": check._asdict(),
    }
    rho = centre.start.rho
    del centre  # Frees its matrix before the mixture builds another.
    belief = Mixture.of(model, integrated.state, settings)

    learnt = model.likelihood.unpack(integrated.state["constants"])
    constants = constants_of(
        belief,
        model.outcomes,
        np.exp(learnt.log_gaps),
        integrated.sds,
        epsilon=integrated.epsilon,
        epsilon_sd=integrated.epsilon_sd,
        sharpness_sd=learnt.sharpness.sd,
        caution_sd=learnt.caution.sd,
        rho=rho,
    )
    return EpFit(
        belief=belief,
        constants=constants,
        sharpness=learnt.sharpness.summary(),
        caution=learnt.caution.summary(),
        doubtful=check.doubtful(settings),
        state=integrated.state,
        diagnostics=diagnostics,
    )
