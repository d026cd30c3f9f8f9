"""Coverage, false drift and power of the command's equating, in several designs.

Half of each side's objects are common. The truth is the fit to the outcomes expected of the whole
population of judges, every pair counting alike.
"""

import argparse

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit

from cjlink.errors import InputError
from cjlink.model import Workers
from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.run import compare
from cjlink.workflows.folders import load_contract
from tests.workflows.equate.cases import named


@frozen
class Judging:
    """One side's pairs. With no judges, the rows name none."""

    judges: int = 12
    rows: int = 900
    side_bias: float = 0.0
    first_by_quality: float = 0.0
    """How strongly the better object tends to be shown first."""
    tie_within: float = 0.0
    """A lead that is seen as smaller is a tie. At 0.85, about 30% of the rows are."""
    runs: int = 1
    """Identical runs. With `named_runs`, each bears another judge's name."""
    named_runs: bool = False
    prompts: int = 0
    """Under each, every object shows better or worse, with an SD of 1."""
    prompt_seed: int | None = None
    """Two sides with the same seed, and the same objects, have the same prompts."""
    unit: float = 1.0
    adaptive: bool = False
    """Whether objects meet those with as many wins, round by round, and not at random."""


@frozen
class Design:
    first: Judging
    second: Judging
    objects: int = 30
    spread: float = 1.0
    taste: float = 0.0
    """The SD of the amount by which each judge sees each object off."""
    vertical: bool = False
    """Whether the common objects are the first side's best, and the second side's worst."""

    @property
    def keeps_logits(self):
        """Whether `population_fit` is the truth, so that the shift and the unit have one."""
        sides = self.first, self.second
        return not any(x.tie_within or x.prompts or x.unit != 1 or x.adaptive for x in sides)


DESIGNS = {
    "panels": Design(Judging(), Judging(), taste=0.5),
    "small-panels": Design(Judging(5), Judging(5), taste=0.5),
    "panel-and-model": Design(Judging(), Judging(1, 2000), taste=0.5),
    "busy-panel-and-model": Design(Judging(12, 3000), Judging(1, 3000), taste=0.5),
    "opposite-leans": Design(Judging(1, 900, 0.8, 1), Judging(1, 900, -0.4, 1)),
    "sparse": Design(Judging(0), Judging(0), objects=120),
    "separated": Design(Judging(0, 300), Judging(0, 300), objects=60, spread=3),
    "separated-panels": Design(Judging(12, 300), Judging(12, 300), 60, spread=3, taste=0.5),
    "lone-judges": Design(Judging(1), Judging(1)),
    "ties": Design(Judging(1, 3000), Judging(1, 3000, tie_within=0.85)),
    "ties-panels": Design(Judging(), Judging(tie_within=0.85), taste=0.5),
    "identical-runs": Design(Judging(1, runs=3), Judging(1, runs=3)),
    "named-runs": Design(*[Judging(1, runs=3, named_runs=True)] * 2),
    "prompts": Design(*[Judging(1, 3000, prompts=30)] * 2),
    "prompts-panels": Design(*[Judging(12, 3000, prompts=30)] * 2, taste=0.5),
    "few-prompts": Design(*[Judging(1, 3000, prompts=5)] * 2),
    "same-prompts": Design(*[Judging(1, 3000, prompts=10, prompt_seed=0)] * 2),
    "same-names": Design(*(Judging(1, 3000, prompts=10, prompt_seed=seed) for seed in (0, 1))),
    "units": Design(Judging(1, 3000), Judging(1, 3000, unit=2)),
    "dense-and-sparse": Design(Judging(0, 6000), Judging(0, 300), objects=60, spread=2),
    "vertical": Design(Judging(0, 600), Judging(0, 600), objects=60, spread=2, vertical=True),
    "adaptive": Design(*[Judging(5, 1000, adaptive=True)] * 2, objects=200, spread=2.5),
    "runaway": Design(
        Judging(0, 2000, adaptive=True), Judging(0, 1000, adaptive=True), objects=200, spread=6
    ),
}


def judged(random, truth, how, taste):
    """A lone judge has no taste of its own, which would be drift. It draws one for each row."""
    n, quality = len(truth), how.unit * truth.to_numpy()
    a = random.integers(n, size=how.rows)
    b = (a + random.integers(1, n, size=how.rows)) % n
    turned = random.logistic(how.first_by_quality * (quality[a] - quality[b])) < 0
    a, b = np.where(turned, b, a), np.where(turned, a, b)
    judge = np.arange(how.rows) % (how.judges or 1)
    view = judge if how.judges > 1 else np.arange(how.rows)
    seen = quality + taste * random.normal(size=(view.max() + 1, n))
    prompt = random.integers(how.prompts or 1, size=how.rows)
    shown = random.normal(size=(how.prompts, n)) if how.prompts else np.zeros((1, n))
    if how.prompt_seed is not None:
        shown = np.array([_showings(name, how) for name in truth.index]).T
    noise = random.logistic(how.side_bias, size=how.rows)

    def leads(at):
        of_a = seen[view[at], a[at]] + shown[prompt[at], a[at]]
        of_b = seen[view[at], b[at]] + shown[prompt[at], b[at]]
        return of_a - of_b + noise[at]

    if how.adaptive:
        wins = np.zeros(n)
        for at in np.arange(how.rows).reshape(-1, n // 2):
            standing = np.argsort(wins + random.random(n))
            a[at], b[at] = random.permuted(standing.reshape(-1, 2), axis=1).T
            wins[np.where(leads(at) > 0, a[at], b[at])] += 1
    lead = leads(slice(None))
    outcome = np.where(np.abs(lead) < how.tie_within, 0.5, lead > 0)
    rows = pd.DataFrame({"a": truth.index[a], "b": truth.index[b], "y_A": outcome})
    if how.judges:
        rows["judge"] = [f"j{at:02}" for at in judge]
    if how.prompts:
        rows["prompt"] = prompt if how.prompt_seed is not None else prompt + random.integers(2**40)
    if how.named_runs:
        return pd.concat(rows.assign(judge=f"run{run}") for run in range(how.runs))
    return pd.concat(rows.assign(run=run) for run in range(how.runs))


def _showings(name, how):
    return np.random.default_rng([how.prompt_seed, *name.encode()]).normal(size=how.prompts)


def population_fit(truth, taste):
    """Written apart from the plugin: minorisation–maximisation on expected wins."""
    if not taste:
        return truth - truth.mean()
    nodes, weights = hermegauss(20)
    gaps = np.subtract.outer(truth.to_numpy(), truth.to_numpy())
    expected = expit(gaps[..., None] + taste * np.sqrt(2) * nodes) @ weights / weights.sum()
    strength = np.exp(truth.to_numpy())
    for _ in range(200):
        strength = expected.sum(axis=1) / (1 / np.add.outer(strength, strength)).sum(axis=1)
    return pd.Series(np.log(strength) - np.log(strength).mean(), truth.index)


def equated(fits, contract):
    common = set(fits[0].objects["object"]) & set(fits[1].objects["object"])
    return compare(fits, {name: name for name in common}, True, contract, 0, workers=Workers())


def one_run(random, design, contract, drift):
    def fitted(side, how):
        if how.prompt_seed is not None:
            how = evolve(how, prompt_seed=how.prompt_seed + run_seed)
        return btl(judged(random, side, how, design.taste), contract=contract)

    objects = design.objects
    run_seed = int(random.spawn(1)[0].integers(2**40))
    truth = named(design.spread * random.normal(size=2 * objects - objects // 2))
    if design.vertical:
        truth[:] = np.sort(truth)
    sides = truth[:objects], truth[-objects:]
    fits = fitted(sides[0], design.first), fitted(sides[1], design.second)
    result = equated(fits, contract)
    if not result.inferential:
        return {"inference given": False}
    first, second = (
        population_fit(side[fit.objects["object"][~fit.objects["extreme"]]], design.taste)
        for side, fit in zip(sides, fits, strict=True)
    )
    found = {
        "inference given": True,
        "any false drift": bool(result.drifting),
    }
    if design.keeps_logits:
        found["shift covered"] = result.shift_lower <= (first - second).mean() <= result.shift_upper
        found["false unit warning"] = bool(result.unit and result.unit.differs)
    if drift:
        moved, name = sides[1].copy(), sides[1].index[0]
        moved[name] += drift * random.choice([-1, 1])
        drifted = equated((fits[0], fitted(moved, design.second)), contract)
        found[f"drift of {drift} found"] = name in drifted.drifting
    return found


def simulate(runs, design="panels", contract=None, changes=(), drifts=(), seed=2026):
    """Each rate but the first is among the runs that gave inference."""
    rules, outcomes = load_contract(contract, changes), []
    for run in range(runs):
        drift = drifts[run % len(drifts)] if drifts else 0
        try:
            random = np.random.default_rng([seed, run])
            outcomes.append(one_run(random, DESIGNS[design], rules, drift))
        except InputError:
            outcomes.append({"inference given": False})
    return pd.DataFrame(outcomes).astype(float).agg(["mean", "count"]).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS), help=", ".join(DESIGNS))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--contract")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--drift", action="append", type=float, default=[], help="to be found")
    parser.add_argument("--seed", type=int, default=2026)
    asked = parser.parse_args()
    for design in asked.designs:
        rates = simulate(asked.runs, design, asked.contract, asked.set, asked.drift, asked.seed)
        said = ", ".join(f"{name} {rate:.1%}" for name, rate in rates["mean"].items())
        print(f"{design}: {said}", flush=True)
