"""What repeats weigh, for estimators that take each row as independent."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import PluginError, listed
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch, failure_in, plugin_for
from cjlink.model import Caveat, Floats, Ints, Mask
from cjlink.model.columns import coded
from cjlink.model.evidence import CLUSTER
from cjlink.model.scale_model import repeat_weight
from cjlink.model.stamp import DEFAULT_SEED
from cjlink.workflows.scale.keys import ScaleSection, method_path, scale_section
from cjlink.workflows.scale.parts import Part

PartOf = Callable[[list[str], ScaleSection, bool], Part | None]
AS_COPIES = "repeats_as_copies"


class RepeatWeights:
    """Repeats within a set go by that set alone, as its Phase A does, and others by their link.

    Parameters
    ----------
    rows : DataFrame
        The evidence's.
    ends : ndarray of shape (2, rows)
        The positions of their items.
    usable : ndarray of bool
    part_of : callable
        Gives some sets as the joint scale takes them.
    contract : Contract
    least : float
        Where repeats are a smaller share of the judgements, they cannot matter, and count in full.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        ends: Ints,
        usable: Mask,
        part_of: PartOf,
        contract: Contract,
        least: float,
    ) -> None:
        self._rows, self._ends, self._usable = rows, ends, usable
        self._part_of, self._contract, self._least = part_of, contract, least
        self._rhos: dict[tuple[str, ...], float] = {}
        self._failures: dict[tuple[str, ...], str] = {}

    def of(self, chosen: Mask) -> Floats:
        """The weight of one judgement of each row. Only those that are `chosen` are worked out."""
        weights = np.ones(len(chosen))
        for own, sets in self._blocks(chosen):
            weights[own] = repeat_weight(self._repeats[own], self._rhos[sets])
        return weights

    def cautions(self, chosen: Mask) -> list[Caveat]:
        """One for each set, or two sets, whose repeats among these rows could not be weighed."""
        return [
            Caveat(
                AS_COPIES,
                f"The fit that weighs the repeats {'across' if sets[1:] else 'within'} "
                f"{listed(sets)} failed ({self._failures[sets]}), so the judgements of one pair by "
                "one judge count as one. If they are independent, count them in full with "
                "--set safeguards.weigh_repeats=false.",
            )
            for _, sets in self._blocks(chosen)
            if sets in self._failures
        ]

    def _blocks(self, chosen: Mask) -> Iterator[tuple[Mask, tuple[str, ...]]]:
        """The rows of each set, or two sets, whose repeats matter. Their ρ is found on the way."""
        count = self._rows["count"].to_numpy()
        first, second = (self._rows[name].to_numpy(object) for name in ("A_set", "B_set"))
        again = chosen & (self._repeats > 1)
        met = {tuple(sorted({*ends})) for ends in zip(first[again], second[again], strict=True)}
        for sets in sorted(met):
            one, other = sets[0], sets[-1]
            own = self._usable & (
                ((first == one) & (second == other)) | ((first == other) & (second == one))
            )
            if np.average(1 - 1 / self._repeats[own], weights=count[own]) >= self._least:
                if sets not in self._rhos:
                    self._rhos[sets] = self._rho(sets)
                yield own, sets

    @cached_property
    def _repeats(self) -> Floats:
        """For each row, the usable judgements by its judge of its pair, in its clusters."""
        rows = self._rows
        columns = [name for name in rows.columns if name == "judge" or name.startswith(CLUSTER)]
        levels = [pd.factorize(rows[name].fillna("").to_numpy(object))[0] for name in columns]
        repeat = coded(*np.sort(self._ends, axis=0), *levels)
        return np.asarray(
            np.bincount(repeat, rows["count"].to_numpy() * self._usable)[repeat], float
        )

    def _rho(self, sets: tuple[str, ...]) -> float:
        """From a joint scale without the terms that have little bearing on it."""
        section = scale_section(self._contract)
        plain = section.terms | {
            "taste": False,
            "sharpness": False,
            "lapse": False,
            "repeats": True,
        }
        section = evolve(section, terms=plain)
        plugin, settings = plugin_for(self._contract, method_path(section.method))
        if (part := self._part_of(list(sets), section, False)) is None:
            return 0.0
        try:
            fit = dispatch(plugin, "fit", part.problem(section, None, DEFAULT_SEED), settings)
        except PluginError as error:
            if failure_in(error) is None:
                raise
            # Taking repeats for copies claims least, and one set's failure spoils no other link.
            self._failures[sets] = error.code
            return 1.0
        return float(np.nan_to_num(fit.constants.rho))
