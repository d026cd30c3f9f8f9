"""The checks of an estimator, on small, dense links drawn from the model that it is given."""

import io
from collections.abc import Iterator
from functools import cached_property
from itertools import product

import numpy as np
from attrs import astuple, evolve, frozen

from cjlink.conformance import designs, verdicts
from cjlink.conformance.suite import Check, ReplicatedSuite
from cjlink.conformance.verdicts import NotTested, require
from cjlink.kernel.run import with_gate
from cjlink.model import (
    OFFSET_ONLY,
    Comparisons,
    Estimate,
    Floats,
    Ints,
    Judge,
    LinkProblem,
    NormalPrior,
    Pairs,
    ScaleProblem,
    ScaleRows,
    Stated,
    helmert,
)
from cjlink.model.columns import coded
from cjlink.workflows.folders import load_contract
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.scale.keys import ScaleSection, scale_section

_SIZES = (7, 6)
_N_HUB = _SIZES[0]
_N_ITEMS = sum(_SIZES)
_SHAPE_SD = (0.8, 1.0)
_JUDGE = Judge(beta=0.2, epsilon=0.02)
_PRIOR = NormalPrior(0.3, 0.7)
_OFFSET = 1.2
_TIMES = 8  # That each pair is judged in each order.
_DRAWS, _DRAW_SD = 1000, 0.3
# Draws and rows that leave the shapes all but exact, for an estimator that holds them fixed.
_EXACT_TIMES, _EXACT_DRAW_SD = 10_000, 0.003
_PAIRS = Pairs(*np.triu_indices(_N_ITEMS, 1))


@frozen(eq=False, kw_only=True)
class _Link:
    """A link with every part of Phase A, and the truth. `draws` run over both sets."""

    theta: Floats
    points: Floats
    draws: Floats
    within: Comparisons
    cross: Comparisons
    n_hub: int = _N_HUB
    shape_sd: tuple[float, float] = _SHAPE_SD
    judge: Judge = _JUDGE
    prior: NormalPrior = _PRIOR
    start: Floats | None = None

    def judged(self, section: ScaleSection) -> ScaleProblem:
        """The same rows for the joint scale, from one judge whose bias and lapses it must learn."""
        rows = self.within + self.cross
        a, b = np.where(rows.side > 0, [rows.winner, rows.loser], [rows.loser, rows.winner])
        repeat = coded(np.minimum(a, b), np.maximum(a, b))
        gathered = ScaleRows(
            a=a,
            b=b,
            judge=np.zeros(len(rows), np.intp),
            ordered=np.ones(len(rows), bool),
            clusters=np.zeros((0, len(rows)), np.intp),
            margin=rows.side.astype(np.intp),
            share=np.ones(len(rows)),
            count=rows.count,
            repeat=repeat,
        )
        return ScaleProblem(
            set_of=np.repeat([0, 1], [self.n_hub, _N_ITEMS - self.n_hub]),
            rows=gathered.take(np.argsort(repeat, kind="stable")),
            judge_clusters=np.zeros(0, bool),
            origin=0,
            terms=section.model_terms.but(repeats=False),
            priors=section.model_priors,
            stated=Stated(offset=self.prior, item_sd=self.shape_sd, side_bias=self.judge.beta),
        )

    def rewritten(self, order: Ints | None = None, sides: int = 1, outcomes: int = 1) -> "_Link":
        """The same problem restated, as in `designs.rewritten`."""
        items = slice(None) if order is None else order
        return evolve(
            self,
            points=outcomes * self.points[items],
            draws=outcomes * self.draws[:, items],
            within=designs.rewritten(self.within, order, sides, outcomes),
            cross=designs.rewritten(self.cross, order, sides, outcomes),
            judge=evolve(self.judge, beta=sides * outcomes * self.judge.beta),
            prior=evolve(self.prior, mean=outcomes * self.prior.mean),
        )


class EstimatorSuite(ReplicatedSuite):
    """The checks of an estimator.

    It must recover a known link; follow renumbering, swapped sides or sets, and negation; give the
    same from a warm start; return the prior without cross rows; give a covariance that agrees with
    its SDs; and predict from a stored state. The offset's uncertainty must be calibrated, and the
    items' if its scope is `JOINT`. One that needs points, or holds the scores fixed, is given exact
    ones.
    """

    def checks(self) -> dict[str, Check]:
        of_items = self.calibration_checks("the items' SDs", "the items' intervals")
        if self.plugin.uncertainty_scope == OFFSET_ONLY:
            of_items = {}
        elif self.plugin.needs == "points":
            of_items = dict.fromkeys(of_items, _no_model_of_points)
        return {
            "result shape": self.shape,
            "recovering the truth": self.recovery,
            "contrast covariance": self.covariance,
            "determinism": self.determinism,
            "renumbering the items": self.renumbering,
            "swapping A and B, with β negated": self.sides,
            "negating everything": self.negation,
            "swapping hub and spoke": self.roles,
            "a warm start": self.warm_start,
            "zero cross rows": self.zero_cross,
            "storing and predicting": self.storage,
            **self.calibration_checks("the offset's SD", "the offset's interval"),
            **of_items,
        }

    def facts(self) -> Iterator[dict[str, bool]]:
        for judge, shape_sd in product([False, True], repeat=2):
            yield {"judge_estimated": judge, "shape_sd_estimated": shape_sd}

    def simulated(self, offset: float, rng: np.random.Generator) -> _Link:
        exact = self.plugin.uncertainty_scope == OFFSET_ONLY
        points, draws = [], []
        for size, sd in zip(_SIZES, _SHAPE_SD, strict=True):
            points.append(designs.centred(rng.normal(0, sd, size)))
            root = designs.error_root(size, _EXACT_DRAW_SD if exact else _DRAW_SD, rng)
            errors = rng.standard_normal((_DRAWS + 1, size)) @ root
            draws.append(points[-1] + designs.centred(errors))
        # The truth is one more draw, for an estimator whose prior is the draws' Gaussian.
        shapes = np.hstack(draws)[0] if self.plugin.needs == "draws" else np.hstack(points)
        theta = shapes + np.repeat([0, offset], _SIZES)
        within = designs.same_set(_SIZES)
        times = _EXACT_TIMES if exact else _TIMES
        return _Link(
            theta=theta,
            points=np.hstack(points),
            draws=np.hstack(draws)[1:],
            cross=designs.round_robin(theta, ~within, _TIMES, _JUDGE, rng),
            within=designs.round_robin(theta, within, times, _JUDGE, rng),
        )

    def fit(self, link: _Link, seed: int | None = None) -> Estimate:
        needs = self.plugin.needs
        hub, spoke = np.hsplit(link.draws, [link.n_hub])
        if seed is None:
            seed = self.seed
        judged = None
        if self.plugin.needs_joint_scale:
            judged = evolve(link.judged(self.scale), seed=seed, workers=self.workers)
        problem = LinkProblem(
            n_hub=link.n_hub,
            n_spoke=_N_ITEMS - link.n_hub,
            cross=link.cross,
            judge=link.judge,
            offset_prior=link.prior,
            points=link.points.copy() if needs == "points" else None,
            draws=(hub.copy(), spoke.copy()) if needs == "draws" else None,
            within=link.within if needs == "rows" else None,
            shape_sd=link.shape_sd,
            judged=judged,
            start=link.start,
            seed=seed,
            workers=self.workers,
        )
        problem = with_gate(problem, self.plugin, self.contract)
        estimate: Estimate = self.call("fit", problem, self.settings)
        return estimate

    @cached_property
    def scale(self) -> ScaleSection:
        """The default contract's, since the priors are the checks' own."""
        return scale_section(load_contract())

    @cached_property
    def link(self) -> _Link:
        return self.simulated(_OFFSET, self.rng())

    @cached_property
    def base(self) -> Estimate:
        return self.fit(self.link)

    def is_sampler(self) -> bool:
        return self.base.sampler is not None

    def replicate(self, rng: np.random.Generator) -> dict[str, Floats]:
        delta = rng.normal(_PRIOR.mean, _PRIOR.sd)
        link = self.simulated(delta, rng)
        found = self.fit(link, seed=int(rng.integers(2**31)))
        offset, items = found.offset, found.items
        return {
            "the offset's SD": verdicts.in_sds(offset.mean - delta, offset.sd),
            "the offset's interval": verdicts.in_interval_sds(delta, offset.lower, offset.upper),
            "the items' SDs": verdicts.in_sds(items.mean - link.theta, items.sd),
            "the items' intervals": verdicts.in_interval_sds(link.theta, items.lower, items.upper),
        }

    def agrees(self, link: _Link, items: Ints | slice = slice(None), sign: int = 1) -> None:
        """Fitting `link` gives the base fit's offset and those of its `items`, times `sign`."""
        other = self.fit(link)
        mean, sd, _, _ = _numbers(self.base, items)
        other_mean, other_sd, _, _ = _numbers(other)[:, : len(mean)]
        by_chance = verdicts.monte_carlo_allowance(sd, self.base.sampler, other.sampler)
        allowed = self.plugin.tolerance + by_chance
        verdicts.unmoved(mean, sign * other_mean, allowed, "A mean")
        verdicts.unmoved(sd, other_sd, allowed, "An SD")

    def shape(self) -> None:
        verdicts.within_gate(self.base.sampler, self.contract.typed(LinkKeys).gates.mcmc_audit)
        hub, spoke = np.split(self.base.items.mean, [_N_HUB])
        require(abs(hub.mean()) < 1e-6, "The hub's locations do not average zero.")
        require(abs(spoke.mean() - self.base.offset.mean) < 1e-6, "The spoke's do not average δ.")
        mean, _, lower, upper = _numbers(self.base)
        require(~((mean < lower) | (mean > upper)), "An estimate lies outside its own interval.")

    def recovery(self) -> None:
        offset = self.base.offset.mean
        require(abs(offset - _OFFSET) < 0.5, f"The offset is {offset:.2f}, for a true {_OFFSET}.")
        error = np.sqrt(np.mean((self.base.items.mean - self.link.theta) ** 2))
        require(error < 0.5, f"The items are {error:.2f} from the truth, in root mean square.")

    def covariance(self) -> None:
        if np.isnan(self.base.items.sd).any():
            raise NotTested("The plugin does not state every item's SD.")
        verdicts.is_covariance(self.call("contrast_covariance", self.base.state, _PAIRS))
        # The hub is centred, so a location is a contrast with the first item, less the hub's mean.
        with_first = Pairs(np.arange(_N_ITEMS), np.zeros(_N_ITEMS, np.intp))
        contrasts = self.call("contrast_covariance", self.base.state, with_first)
        centring = np.eye(_N_ITEMS) - np.repeat([1 / _N_HUB, 0], _SIZES)
        variance = np.diag(centring @ contrasts @ centring.T)
        require(np.isclose(variance, self.base.items.sd**2, atol=1e-6), "It contradicts the SDs.")

    def determinism(self) -> None:
        verdicts.repeated(_numbers(self.base), _numbers(self.fit(self.link)))

    def renumbering(self) -> None:
        order = designs.shuffled_within(_SIZES, self.rng())
        self.agrees(self.link.rewritten(order), order)

    def sides(self) -> None:
        self.agrees(self.link.rewritten(sides=-1))

    def negation(self) -> None:
        self.agrees(self.link.rewritten(outcomes=-1), sign=-1)

    def roles(self) -> None:
        swapped = evolve(
            self.link.rewritten(np.roll(np.arange(_N_ITEMS), -_N_HUB)),
            n_hub=_SIZES[1],
            shape_sd=_SHAPE_SD[::-1],
            prior=evolve(_PRIOR, mean=-_PRIOR.mean),
        )
        self.agrees(swapped, items=slice(0), sign=-1)

    def warm_start(self) -> None:
        self.agrees(evolve(self.link, start=helmert.to_free(-self.link.theta, _N_HUB)))

    def zero_cross(self) -> None:
        offset = self.fit(evolve(self.link, cross=Comparisons.of([], []))).offset
        sd_agrees = np.isnan(offset.sd) | np.isclose(offset.sd, _PRIOR.sd)
        require(np.isclose(offset.mean, _PRIOR.mean) & sd_agrees, "The offset is not its prior.")

    def storage(self) -> None:
        file = io.BytesIO()
        np.savez(file, *self.base.state.values())
        arrays = np.load(io.BytesIO(file.getvalue())).values()
        stored = dict(zip(self.base.state, arrays, strict=True))

        def predicted(pairs: Pairs) -> Floats:
            return np.asarray(self.call("predict", stored, pairs, _JUDGE))

        p = predicted(_PAIRS)
        fresh = self.call("predict", self.base.state, _PAIRS, _JUDGE)
        verdicts.unmoved(fresh, p, 1e-12, "Once the state was stored, a prediction")
        eta = self.base.items.mean[_PAIRS.a] - self.base.items.mean[_PAIRS.b] + _JUDGE.beta
        clear = abs(eta) > 0.2
        require((p[clear] > 0.5) == (eta[clear] > 0), "It favours the lower item.")
        turned = predicted(Pairs(_PAIRS.b, _PAIRS.a))
        require(p + turned > 1, "β does not favour the item that is shown first.")
        a_wins = predicted(Pairs(_PAIRS.a, _PAIRS.b, ordered=0.0))
        b_wins = predicted(Pairs(_PAIRS.b, _PAIRS.a, ordered=0.0))
        require(np.isclose(a_wins + b_wins, 1), "β acts on pairs whose order is not known.")


def _numbers(estimate: Estimate, items: Ints | slice = slice(None)) -> Floats:
    """Rows of means, SDs, lower ends and upper ends: the offset's, and then the items'."""
    return np.column_stack([astuple(estimate.offset), np.array(astuple(estimate.items))[:, items]])


def _no_model_of_points() -> None:
    raise NotTested("Points come with no model of their errors, from which to draw a truth.")
