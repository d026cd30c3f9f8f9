"""How the variances are worked out, and all that follows from it. It is chosen once, by size."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from attrs import frozen

from cjlink.model import Ints, ScaleProblem
from cjlink_plugins.numerics import ep
from cjlink_plugins.numerics.ep.cholesky import CholeskyEngine
from cjlink_plugins.numerics.ep.engine import Engine
from cjlink_plugins.numerics.ep.perturbation import PerturbationEngine
from cjlink_plugins.numerics.ep.propagation import Guard
from cjlink_plugins.numerics.ep.schur import SchurEngine
from cjlink_plugins.scale.layout import Layout
from cjlink_plugins.scale.settings import CentralSettings

_BLOCKS_FROM = 200  # With no more unknowns, blocks are not worth finding.
_GAIN_A_ROUND = 0.03
_RIDGE = 0.02  # At this ε, the ridge is about twice as long as it is without lapses.


@frozen(kw_only=True)
class Policy:
    """The dense engine's, or the large one's.

    Attributes
    ----------
    name : {"dense", "large"}
    engine : callable
        Takes a design, and the least number of samples if it is to sample.
    guard : Guard
    tolerance : callable
        From ε to the mismatch below which the fit has settled.
    sweep_target : callable
        From a round's number, mismatch and tolerance to the mismatch at which its sweeps stop.
    freezes_variances : bool
        Whether a round's sweeps keep the variances that it began with.
    rho_below : float
        The repeats' ρ is found in the first round whose mismatch is below this.
    is_exact : bool
        Whether the variances have no sampling noise. Only then are the rounds accelerated, and
        only then is it cheap to integrate over ε, and to check every set, whatever their effect.
    """

    name: str
    engine: Callable[[ep.Design, int], Engine]
    guard: Guard
    tolerance: Callable[[float], float]
    sweep_target: Callable[[int, float, float], float]
    freezes_variances: bool
    rho_below: float
    is_exact: bool


class Factorisation(NamedTuple):
    """An exact engine, and roughly the operations that each use of it takes."""

    engine: Callable[[ep.Design, int], Engine]
    operations: int


def factorisation(layout: Layout, sharpnesses: int, dense_up_to: int) -> Factorisation | None:
    """Unknowns in blocks are eliminated, and the rest, the core, are factorised together."""
    in_blocks = int(np.count_nonzero(layout.block_of >= 0))
    core = layout.size - in_blocks + sharpnesses  # The mixture adds the sharpnesses to it.
    if core * max(core, in_blocks / 2) > dense_up_to**2:
        return None
    by_blocks = layout.size > _BLOCKS_FROM and 4 * in_blocks > core
    factorised = core if by_blocks else layout.size
    engine = partial(_exact_engine, layout.block_of if by_blocks else None)
    return Factorisation(engine, factorised * (factorised**2 + 40 * in_blocks))


def policy_for(layout: Layout, sharpnesses: int, n_rows: int, settings: CentralSettings) -> Policy:
    exact = factorisation(layout, sharpnesses, settings.dense_up_to)
    if exact is None:
        return _large(layout.problem, n_rows, settings)
    freezes_variances = exact.operations > settings.fresh_variances_up_to
    return Policy(
        name="dense",
        engine=exact.engine,
        guard=settings.guard,
        tolerance=lambda epsilon: settings.tolerance,
        sweep_target=_short_of_the_next_round,
        freezes_variances=freezes_variances,
        rho_below=1 if freezes_variances else math.inf,
        is_exact=True,
    )


def _exact_engine(block_of: Ints | None, design: ep.Design, samples: int) -> Engine:
    if block_of is None:
        return CholeskyEngine(design)
    sharpnesses = np.full(design.size - len(block_of), -1)
    return SchurEngine(design, np.r_[block_of, sharpnesses])


def _short_of_the_next_round(number: int, mismatch: float, tolerance: float) -> float:
    """Sweeping far below what the next round's variances will change would be wasted."""
    return max(_GAIN_A_ROUND * min(mismatch, 5), tolerance / 4)


def _large(problem: ScaleProblem, n_rows: int, settings: CentralSettings) -> Policy:
    def engine(design: ep.Design, samples: int) -> Engine:
        # In a smaller design, the noise of few samples would not average out.
        affordable = min(settings.sampled_rows // len(design.count), settings.most_samples)
        return PerturbationEngine(design, max(samples, affordable), problem.seed, problem.workers)

    def tolerance(epsilon: float) -> float:
        # Lapses and the unit trade off along a ridge, so small steps may have far still to go.
        # The ridge is longer where the rows are few, and there more sweeps cost little.
        for_few_rows = min(max(math.sqrt(n_rows / settings.large_tolerance_from), 0.2), 1)
        return settings.large_tolerance * for_few_rows / (1 + epsilon / _RIDGE)

    def sweep_target(number: int, mismatch: float, tolerance: float) -> float:
        return 1.0 if number == 1 else tolerance / 4

    return Policy(
        name="large",
        engine=engine,
        guard=settings.large_guard,
        tolerance=tolerance,
        sweep_target=sweep_target,
        freezes_variances=True,
        rho_below=math.inf,
        is_exact=False,
    )
