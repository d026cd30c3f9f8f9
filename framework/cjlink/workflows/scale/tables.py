"""One part's sets, differences, items and judges, as tables in the unit that is shown."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cjlink.model import Floats, Mask
from cjlink.model.columns import Texts
from cjlink.workflows.judges.run import FLAGS
from cjlink.workflows.scale.display import ESTIMATE, Display, Line
from cjlink.workflows.scale.fit import PartFit

INVALID, NOT_LINKED, NOT_JUDGED = "invalid", "not_linked", "not_judged"
DIFFERENCES = ["first", "second", "part", *ESTIMATE, "win_chance", "from_judges", "flags"]
UNADJUSTED = "unadjusted_mean"

_LOCATIONS = ["mean", "lower", "upper", UNADJUSTED]
_WITHOUT_UNIT = ("sharpness", "caution")  # These SDs are of logarithms.


Raised: TypeAlias = Mapping[str, Mask | bool]
"""The rows that have each flag."""


def flag_lists(size: int, flags: Raised) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in range(size)]
    for name, raised in flags.items():
        for at in np.flatnonzero(np.broadcast_to(raised, size)):
            found[at].append(name)
    return found


def _texts(values: Any) -> "pd.Series[Any]":
    return pd.Series(values, dtype=object)


class PartTables:
    """`alone` says that the part is the only one, so that there is nothing to link it to."""

    def __init__(
        self, fitted: PartFit, item_ids: Texts, origin: str | None, display: Display, alone: bool
    ) -> None:
        part, found = fitted.part, fitted.found
        self.fitted, self.part, self._found, self._alone = fitted, part, found, alone
        self.fit = found.fit if found else None
        self._unadjusted = found.unadjusted if found else None
        self._item_ids, self._set_ids = item_ids[part.items], np.array(part.sets, object)
        self.judged: Mask = part.judgements > 0
        self.at_origin = part.set_of == part.sets.index(origin) if origin in part.sets else True
        self.line = Line()
        if self.fit:
            self.line = display.line(self.fit.items.mean[self.judged & self.at_origin])

    def _estimates(self, of: str, shown: Mask) -> dict[str, Floats]:
        """The columns of one of the fit's summaries. They are missing if the fit is invalid."""
        found = attrgetter(of)(self.fit) if self.fit else None
        return {name: np.where(shown, getattr(found, name, np.nan), np.nan) for name in ESTIMATE}

    def difference_flags(self, first: int, second: int) -> list[str]:
        flags = self.fitted.flags.between(first, second)
        return flags if self.fit else [*flags, INVALID]

    def sets(self) -> pd.DataFrame:
        sizes = np.bincount(self.part.set_of[self.judged])
        is_linked = len(sizes) > 1 or self._alone
        placed = np.full(len(sizes), is_linked)
        spread = self._found.sets.spread if self._found else np.nan
        columns: dict[str, Any] = {
            "set_id": _texts(self._set_ids),
            "part": self.part.number,
            "items": sizes,
            **self._estimates("sets", placed),
            "spread": np.where(sizes > 1, spread, np.nan),
        }
        if self._unadjusted:
            columns[UNADJUSTED] = np.where(placed, self._unadjusted.sets, np.nan)
        flags: Raised = {
            **self.fitted.flags.sets,
            NOT_LINKED: not is_linked,
            INVALID: self.fit is None,
        }
        columns["flags"] = flag_lists(len(sizes), flags)
        return self.line.restated(pd.DataFrame(columns), _LOCATIONS, ["sd", "spread"])

    def groups(self, names: Texts) -> pd.DataFrame:
        """`names` has the group of each of the evidence's items."""
        part = self.part
        group = np.full(len(part.items), -1) if part.traits.group is None else part.traits.group
        members = np.flatnonzero(self.judged & (group >= 0))
        _, first, sizes = np.unique(group[members], return_index=True, return_counts=True)
        first = members[first]
        columns = {
            "set_id": _texts(self._set_ids[part.set_of[first]]),
            "group": _texts(names[part.items[first]]),
            "part": part.number,
            "items": sizes,
            **self._estimates("groups", sizes > 0),
        }
        return self.line.restated(pd.DataFrame(columns), _LOCATIONS, ["sd"])

    def adjustments(self, names: Sequence[str]) -> pd.DataFrame:
        found = self._estimates("adjustments", np.ones(len(names), bool))
        table = pd.DataFrame({"name": _texts(names), "part": self.part.number})
        return self.line.restated(table.assign(**found), (), ESTIMATE)

    def differences(self) -> pd.DataFrame:
        found = self._found
        if not (found and len(found.sets.win_chance)):
            return pd.DataFrame(columns=DIFFERENCES)
        first, second = np.triu_indices(len(self._set_ids), 1)
        columns = {
            "first": _texts(self._set_ids[first]),
            "second": _texts(self._set_ids[second]),
            "part": self.part.number,
            **self._estimates("differences.estimate", first < second),
            "win_chance": found.sets.win_chance,
            "from_judges": found.fit.differences.from_judges,
            "flags": list(map(self.difference_flags, first.tolist(), second.tolist())),
        }
        return self.line.restated(pd.DataFrame(columns), (), ESTIMATE)

    def items(self) -> pd.DataFrame:
        """Indexed by position among the evidence's items."""
        part, size = self.part, len(self.part.items)
        ranks = self._found.ranks.ranks if self._found else np.full((3, size), np.nan)
        flags: Raised = {
            NOT_JUDGED: ~self.judged,
            **self.fitted.flags.items,
            INVALID: self.fit is None,
        }
        columns: dict[str, Any] = {
            "set_id": _texts(self._set_ids[part.set_of]),
            "item_id": _texts(self._item_ids),
            "part": part.number,
            **self._estimates("items", self.judged),
            **dict(zip(["rank", "rank_lower", "rank_upper"], ranks, strict=True)),
            "judgements": part.judgements.round().astype(int),
            "flags": flag_lists(size, flags),
        }
        if self._unadjusted:
            columns[UNADJUSTED] = np.where(self.judged, self._unadjusted.items, np.nan)
            columns["unadjusted_rank"] = pd.Series(self._unadjusted.ranks).astype("Int64")
        table = self.line.restated(pd.DataFrame(columns), _LOCATIONS, ["sd"])
        return table.set_axis(pd.Index(part.items))

    def judges(self) -> pd.DataFrame:
        """Those who are named, with the figures of the fit and of the check, and each flag."""
        part, everyone = self.part, np.ones(len(self.part.judges), bool)
        sharpness, caution, side_bias = (
            self._estimates(name, everyone) for name in ("sharpness", "caution", "side_bias")
        )
        columns: dict[Any, Any] = {
            "judge": _texts(part.judges),
            "part": part.number,
            "judgements": np.bincount(part.rows.judge, part.rows.count).round().astype(int),
            "sharpness": sharpness["mean"],
            "sharpness_sd": sharpness["sd"],
            "caution": caution["mean"],
            "side_bias": side_bias["mean"],
            "side_bias_sd": side_bias["sd"],
            "agreement": np.nan,
            "median_time": np.nan,
            **dict.fromkeys(FLAGS, False),
        }
        if self._found:
            columns |= dict(self._found.judges.items())
        table = pd.DataFrame(columns)
        return self.line.restated(table[table["judge"] != ""], (), ["side_bias", "side_bias_sd"])

    def facts(self) -> dict[str, Any]:
        """The part's entry under `parts`. A term that the model lacks is missing."""
        part, found, factor = self.part, self._found, self.line.factor
        facts: dict[str, Any] = {
            "part": part.number,
            "items": len(part.items),
            "sets": len(part.sets),
            "judges": sum(name != "" for name in part.judges),
            "judgements": round(part.rows.count.sum()),
            "valid": found is not None,
            "clusters": list(part.cluster_names),
            "decisions": [{"code": note.code, "reason": note.text} for note in part.decisions],
            "reliability": found.ranks.reliability if found else np.nan,
            "epsilon": np.nan,
        }
        if found is None:
            return facts
        constants = found.fit.constants
        for name, sd in (constants.sds | {"nest": found.fit.nest_sd}).items():
            facts[f"{name}_sd"] = _unless_zero(sd if name in _WITHOUT_UNIT else factor * sd)
        return facts | {
            "terms": list(dict.fromkeys(term.name for term in found.fit.terms)),
            "epsilon": constants.epsilon,
            "epsilon_sd": constants.epsilon_sd,
            "item_sd": factor * float(np.exp(np.log(constants.item_sd).mean())),
            "side_bias": _unless_zero(factor * constants.shared_side_bias),
            "cluster_sd": dict(zip(part.cluster_names, factor * constants.cluster_sd, strict=True)),
            "thresholds": [factor * each for each in constants.thresholds if each],
            "rho": constants.rho,
            "items_from_judges": found.fit.items_from_judges,
        }


def _unless_zero(value: float) -> float:
    return np.nan if value == 0 else value
