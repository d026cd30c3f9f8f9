"""What repeats weigh, for estimators that take each row as independent."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch, plugin_for
from cjlink.model import Floats, Ints, Mask
from cjlink.model.evidence import CLUSTER
from cjlink.model.stamp import DEFAULT_SEED
from cjlink.workflows.scale.clusters import coded
from cjlink.workflows.scale.problems import Part
from cjlink.workflows.scale.terms import ScaleSection, method_path, scale_section

PartOf = Callable[[list[str], ScaleSection, bool], Part | None]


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

    def of(self, chosen: Mask) -> Floats:
        """The weight of one judgement of each row. Only those that are `chosen` are worked out."""
        weights, count = np.ones(len(chosen)), self._rows["count"].to_numpy()
        first, second = (self._rows[name].to_numpy(object) for name in ("A_set", "B_set"))
        again = chosen & (self._repeats > 1)
        for sets in {
            tuple(sorted({*ends})) for ends in zip(first[again], second[again], strict=True)
        }:
            one, other = sets[0], sets[-1]
            own = self._usable & (
                ((first == one) & (second == other)) | ((first == other) & (second == one))
            )
            if np.average(1 - 1 / self._repeats[own], weights=count[own]) >= self._least:
                weights[own] = 1 / (1 + (self._repeats[own] - 1) * self._rho(sets))
        return weights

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
        if sets not in self._rhos:
            section = scale_section(self._contract)
            plain = evolve(section.terms, taste=False, sharpness=False, lapse=False, repeats=True)
            section = evolve(section, terms=plain)
            plugin, settings = plugin_for(self._contract, method_path(section.method))
            part = self._part_of(list(sets), section, False)
            fit = part and dispatch(
                plugin, "fit", part.problem(section, None, DEFAULT_SEED), settings
            )
            self._rhos[sets] = float(np.nan_to_num(fit.constants.rho)) if fit else 0.0
        return self._rhos[sets]
