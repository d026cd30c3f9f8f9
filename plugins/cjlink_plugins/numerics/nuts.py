"""The No-U-Turn sampler (Hoffman and Gelman), by nutpie, a chain to a task."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le, lt

from cjlink.errors import InputError, listed
from cjlink.model import Floats, SamplerDiagnostics, Workers, limits

LogDensity: TypeAlias = Callable[[Floats], tuple[float, Floats]]


@frozen
class NutsSettings:
    """How the sampler runs.

    Parameters
    ----------
    chains : int
        How many run, each from a start of its own.
    warmup : int
        The iterations that tune each chain.
    draws : int
        The iterations of each chain that are kept.
    target_accept : float
        The mean acceptance probability that the step size is tuned to.
    max_treedepth : int
        The most times that a trajectory is doubled.
    """

    chains: int = field(default=4, validator=[ge(2), le(64)])
    warmup: int = field(default=1000, validator=[ge(10), le(1_000_000)])
    draws: int = field(default=2000, validator=ge(10))
    target_accept: float = field(default=0.9, validator=[gt(0), lt(1)])
    max_treedepth: int = field(default=12, validator=[ge(1), le(20)])


@frozen(eq=False)
class Chains:
    """Arrays indexed by chain and then by draw.

    Attributes
    ----------
    draws : ndarray of shape (chains, draws, size)
    diverging, at_max_depth : ndarray of shape (chains, draws)
        1 where a trajectory diverged, or reached `max_treedepth`.
    energy : ndarray of shape (chains, draws)
    """

    draws: Floats
    diverging: Floats
    at_max_depth: Floats
    energy: Floats

    def first(self, kept: int) -> "Chains":
        """The first `kept` draws of each chain."""
        parts = (self.draws, self.diverging, self.at_max_depth, self.energy)
        return Chains(*(part[:, :kept] for part in parts))


def sample(
    log_density: LogDensity, size: int, settings: NutsSettings, seed: int, workers: Workers
) -> Chains:
    """The same draws for a seed, however many workers there are. `log_density` must pickle.

    Parameters
    ----------
    log_density : callable
        From a point to its log density, up to a constant, and the gradient.
    size : int
        The length of a point.
    settings : NutsSettings
    seed : int
    workers : Workers

    Returns
    -------
    Chains

    Raises
    ------
    InputError
        If the sampler is not installed, or the draws would be past the limit on memory.
    """
    _require_sampler()
    cells = settings.chains * settings.draws * size
    mend = "Ask for fewer draws, or use a method that does not sample."
    limits.refuse_past(limits.DRAW_CELLS, cells, "draws × parameters", mend)
    seeds = np.random.SeedSequence(seed).generate_state(settings.chains)
    tasks = [(log_density, size, settings, int(chain_seed)) for chain_seed in seeds]
    chains = workers.map(_run_chain, tasks, "Sampling chains")
    return Chains(*(np.stack(part) for part in zip(*chains, strict=True)))


def _require_sampler() -> None:
    """Not a `FitFailure`, which a study would count against the estimator."""
    if absent := [name for name in ("nutpie", "arviz_stats") if not find_spec(name)]:
        raise InputError(
            f"This method samples, and so needs {listed(absent)}, which this Python lacks.",
            "Run `pip install nutpie arviz-stats`, or use a method that does not sample.",
        )


def _nutpie() -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # ArviZ advertises its next version.
            cache = nullcontext() if "nutpie" in sys.modules else _scratch_cache()
            with cache:
                import nutpie.compiled_pyfunc
    except ImportError as error:
        mend = "Install nutpie again, or use a method that does not sample."
        raise InputError(f"The sampler, nutpie, cannot be loaded: {error.msg}.", mend) from None
    return nutpie


@contextmanager
def _scratch_cache() -> Iterator[None]:
    """ArviZ cannot be imported unless it can note the date in the user's cache folder.

    That folder may be read-only, and chains that start together would race for the one file.
    """
    try:
        import platformdirs
    except ImportError:  # Then this ArviZ keeps no such note.
        yield
        return
    usual = platformdirs.user_cache_dir
    with TemporaryDirectory() as scratch:
        platformdirs.user_cache_dir = lambda *_, **__: scratch
        try:
            yield
        finally:
            platformdirs.user_cache_dir = usual


def _run_chain(
    log_density: LogDensity, size: int, settings: NutsSettings, seed: int
) -> list[Floats]:
    nutpie = _nutpie()

    def as_variables(x: Floats) -> dict[str, Floats]:
        return {"x": x}

    def initial_point(seed_of_start: int) -> Floats:
        return np.random.default_rng(seed_of_start).uniform(-1, 1, size)

    model = nutpie.compiled_pyfunc.from_pyfunc(
        ndim=size,
        make_logp_fn=lambda: log_density,
        make_expand_fn=lambda *_: as_variables,
        expanded_dtypes=[np.dtype(np.float64)],
        expanded_shapes=[(size,)],
        expanded_names=["x"],
        make_initial_point_fn=initial_point,
    )
    running = nutpie.sample(
        model,
        chains=1,
        cores=1,
        seed=seed,
        tune=settings.warmup,
        draws=settings.draws,
        target_accept=settings.target_accept,
        maxdepth=settings.max_treedepth,
        save_warmup=False,
        progress_bar=False,
        blocking=False,  # When it blocks, it swallows Ctrl-C and returns a part of the draws.
    )
    try:
        trace = running.wait()
    except KeyboardInterrupt:
        running.cancel()
        raise
    draws = np.asarray(trace.posterior["x"])[0]
    if len(draws) != settings.draws or not np.isfinite(draws).all():
        raise RuntimeError("the sampler returned incomplete draws")
    names = ("diverging", "maxdepth_reached", "energy")
    return [draws, *(np.asarray(trace.sample_stats[name], float)[0] for name in names)]


def diagnose(chains: Chains, draws: Floats, workers: Workers) -> SamplerDiagnostics:
    """Rank-normalised R-hat and ESS (Vehtari and others, 2021) for each coordinate of `draws`.

    Parameters
    ----------
    chains : Chains
        They give the divergences, tree depths and energies.
    draws : ndarray of shape (chains, draws, coordinates)
        The quantities to judge, which may be any function of the chains' draws.
    workers : Workers

    Returns
    -------
    SamplerDiagnostics
    """
    parts = np.array_split(draws, min(workers.jobs, draws.shape[2]), axis=2)
    by_part = workers.map(_by_coordinate, [(part,) for part in parts], "Checking chains")
    rhat, ess_bulk, ess_tail, mcse_over_sd = np.concatenate(by_part, axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        ebfmi = (np.diff(chains.energy) ** 2).mean(axis=1) / chains.energy.var(axis=1, ddof=1)
    return SamplerDiagnostics(
        rhat=rhat,
        ess_bulk=ess_bulk,
        ess_tail=ess_tail,
        mcse_over_sd=mcse_over_sd,
        divergences=chains.diverging.sum(axis=1),
        ebfmi=ebfmi,
        treedepth_hits=chains.at_max_depth.sum(axis=1),
        draws_per_chain=draws.shape[1],
    )


def _by_coordinate(draws: Floats) -> Floats:
    from arviz_stats.base import array_stats

    by_coordinate: Any = np.ascontiguousarray(draws.transpose(2, 0, 1))
    with np.errstate(invalid="ignore", divide="ignore"):
        found = np.array(
            [
                array_stats.rhat(by_coordinate, method="rank"),
                array_stats.ess(by_coordinate, method="bulk"),
                array_stats.ess(by_coordinate, method="tail", prob=(0.05, 0.95)),
                array_stats.mcse(by_coordinate, method="mean") / draws.std(axis=(0, 1), ddof=1),
            ]
        )
    # ArviZ gives a chain that never moved a full ESS. It has none.
    stuck_in_some_chain = (np.ptp(draws, axis=1) == 0).any(axis=0)
    found[:, stuck_in_some_chain] = np.nan
    return found
