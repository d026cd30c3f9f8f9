"""The checks of a metric, on made-up fits whose quality is known."""

from functools import cached_property
from typing import get_args

import numpy as np
from attrs import evolve

from cjlink.conformance import designs, verdicts
from cjlink.conformance.suite import Check, Suite
from cjlink.conformance.verdicts import NotTested, require
from cjlink.model import Floats, Pairs, Rows, Sample, Summary, Trial
from cjlink.model.logistic import logistic
from cjlink.model.metric import Better, Form

_SIZES = (7, 6)
_ROWS = 100
_OFFSET = 0.8
_SD = 1e-4  # Of a near-perfect estimator's errors.
_TRIALS, _FEW = 400, 20


class MetricSuite(Suite):
    """The checks of a metric.

    It must score invalid fits, and samples with no truth; ignore the truth's origin and, unless
    `timed`, the clock; and agree with its own `better` and `ideal`.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "result shape": self.shape,
            "scoring an invalid fit": self.invalid,
            "scoring without a truth or held-out rows": self.real_data,
            "determinism": self.determinism,
            "ignoring the clock": self.clock,
            "moving the truth's origin": self.origin,
            "preferring the better fit": self.direction,
            "reaching its ideal": self.ideal,
        }

    @cached_property
    def trials(self) -> list[Trial]:
        """Fits by an estimator that is all but exact, and knows how exact it is."""
        return [_near_perfect(self.rng(stream)) for stream in range(_TRIALS)]

    @cached_property
    def few(self) -> list[Trial]:
        return self.trials[:_FEW]

    def scores(self, trials: list[Trial]) -> Floats:
        return np.array([self.call("score", trial, self.settings) for trial in trials], float)

    def agrees(self, trials: list[Trial], allowed: float) -> None:
        if self.plugin.timed:
            raise NotTested("The metric declares that it is timed.")
        verdicts.unmoved(self.scores(self.few), self.scores(trials), allowed, "A score")

    def shape(self) -> None:
        for name, choices in (("form", get_args(Form)), ("better", get_args(Better))):
            require(getattr(self.plugin, name) in choices, f"`{name}` is not one of {choices}.")
        if np.isnan(self.scores(self.few)).all():
            raise NotTested("It gives no score to these valid fits.")

    def invalid(self) -> None:
        sample = self.few[0].sample
        unknown = _fit(sample, np.full(sum(_SIZES), np.nan), np.nan, np.nan)
        self.scores([evolve(unknown, valid=False)])

    def real_data(self) -> None:
        trial = self.few[0]
        no_truth = evolve(trial.sample, theta=None)
        none_held_out = evolve(trial.sample, held_out=trial.sample.held_out[:0])
        self.scores([evolve(trial, sample=no_truth), evolve(trial, sample=none_held_out)])

    def determinism(self) -> None:
        self.agrees(self.few, 1e-12)

    def clock(self) -> None:
        self.agrees([evolve(each, cpu_seconds=9, phase_a_seconds=7) for each in self.few], 1e-12)

    def origin(self) -> None:
        moved = [
            evolve(each, sample=evolve(each.sample, theta=each.sample.true_items + 3))
            for each in self.few
        ]
        self.agrees(moved, self.plugin.tolerance)

    def direction(self) -> None:
        if self.plugin.better == "neither":
            raise NotTested("The metric declares that neither way is better.")
        backwards = [_fit(x.sample, -x.items.mean, -float(x.offset.mean), _SD) for x in self.few]
        gain = np.nansum(self.scores(self.few) - self.scores(backwards))
        if gain == 0:
            raise NotTested("It does not tell right estimates from wrong ones.")
        fault = f"`better` is {self.plugin.better!r}, which favours estimates of the wrong sign."
        require((gain > 0) == (self.plugin.better == "higher"), fault)

    def ideal(self) -> None:
        if self.plugin.ideal is None:
            raise NotTested("The metric declares none.")
        scores = self.scores(self.trials)
        scores = scores[~np.isnan(scores)]
        if len(scores) == 0:
            raise NotTested("It gives no score to these valid fits.")
        ideal = self.plugin.ideal[0]
        power = 2 if self.plugin.form == "root" else 1
        # A share's variance follows from its ideal, and its own scores may all be alike.
        variance = abs(ideal * (1 - ideal)) if self.plugin.form == "share" else scores.var()
        allowed = (10 * _SD) ** power + 4 * np.sqrt(variance / len(scores))
        fault = f"A near-perfect estimator gets {scores.mean() ** (1 / power):.3g}, not {ideal:g}."
        require(abs(scores.mean() - ideal**power) <= allowed, fault)


def _near_perfect(rng: np.random.Generator) -> Trial:
    n_hub, n_spoke = _SIZES
    hub = designs.centred(rng.normal(size=n_hub))
    spoke = designs.centred(rng.normal(size=n_spoke))
    theta = np.r_[hub, spoke + _OFFSET]
    a = rng.integers(n_hub, size=2 * _ROWS)
    b = n_hub + rng.integers(n_spoke, size=2 * _ROWS)
    won = rng.logistic(size=len(a)) < theta[a] - theta[b]
    rows = Rows(a, b, won.astype(float), np.ones(len(a), bool))
    sample = Sample(
        n_hub=n_hub, n_spoke=n_spoke, rows=rows[:_ROWS], held_out=rows[_ROWS:], theta=theta
    )
    return _fit(sample, theta + rng.normal(0, _SD, len(theta)), rng.normal(_OFFSET, _SD), _SD)


def _fit(sample: Sample, items: Floats, offset: float, sd: float) -> Trial:
    def predict(pairs: Pairs) -> Floats:
        return logistic(items[pairs.a] - items[pairs.b])

    return Trial(
        sample=sample,
        valid=True,
        offset=Summary.normal(offset, sd),
        items=Summary.normal(items, np.full(len(items), sd)),
        predict=predict,
        cpu_seconds=1.0,
        phase_a_seconds=2.0,
    )
