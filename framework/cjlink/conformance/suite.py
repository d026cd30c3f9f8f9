"""What the checks of every kind of plugin have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from cjlink.conformance.verdicts import calibrated, require
from cjlink.errors import CheckError, PluginError
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch, failure_in
from cjlink.model import Floats, Plugin, Workers

Check: TypeAlias = Callable[[], str | None]
"""It raises `CheckError` or `NotTested`, or else passes, perhaps with a note."""

_REPLICATIONS, _SAMPLER_REPLICATIONS = 64, 30
_MOST_REFUSED = 0.1


class Suite(ABC):
    """The checks of one kind, for one plugin with its settings."""

    def __init__(
        self, plugin: Plugin[Any], settings: Any, contract: Contract, seed: int, workers: Workers
    ) -> None:
        self.plugin: Any = plugin
        self.settings = settings
        self.contract = contract
        self.seed = seed
        self.workers = workers

    @abstractmethod
    def checks(self) -> dict[str, Check]:
        """By title, in the order in which they run."""

    def facts(self) -> Iterable[Mapping[str, Any]]:
        """The facts with which `describe` may be called."""
        return [{}]

    def describes(self) -> None:
        for facts in self.facts():
            require(bool(self.call("describe", self.settings, facts).strip()), "It says nothing.")

    def call(self, operation: str, *arguments: Any) -> Any:
        return dispatch(self.plugin, operation, *arguments)

    def rng(self, stream: int = 0) -> np.random.Generator:
        """A fresh generator, so that no check depends on which ran before it."""
        return np.random.default_rng([self.seed, stream])


class ReplicatedSuite(Suite):
    """For a kind that states uncertainty, which is held to its errors over many data sets."""

    @abstractmethod
    def replicate(self, rng: np.random.Generator) -> dict[str, Floats]:
        """Simulate and fit once. Give each error in units of what was stated, by the latter."""

    def is_sampler(self) -> bool:
        return False

    def calibration_checks(self, *stated: str) -> dict[str, Check]:
        return {f"calibration of {each}": partial(self._calibrated, each) for each in stated}

    def _calibrated(self, stated: str) -> str:
        fits, refusals = self._replications
        total = len(fits) + len(refusals)
        if len(refusals) > _MOST_REFUSED * total:
            raise CheckError(f"{len(refusals)} of {total} fits failed. The first: {refusals[0]}")
        note = calibrated(np.array([np.ravel(fit[stated]) for fit in fits]))
        if refusals:
            note += f" It refused {len(refusals)} more."
        return note

    @cached_property
    def _replications(self) -> tuple[list[dict[str, Floats]], list[PluginError]]:
        total = _SAMPLER_REPLICATIONS if self.is_sampler() else _REPLICATIONS
        fits, refusals = [], []
        for number in range(1, total + 1):
            try:
                fits.append(self.replicate(self.rng(number)))
            except PluginError as error:
                if failure_in(error) is None:
                    raise
                refusals.append(error)
            self.workers.progress("Replicating", number, total)
        return fits, refusals
