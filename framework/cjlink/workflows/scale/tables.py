"""One part's sets, differences, items and judges, as tables in the unit that is shown."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from cjlink.model import Floats, Ints, Mask
from cjlink.model.arrays import leagues
from cjlink.model.columns import Texts
from cjlink.workflows.judges.run import FLAGS
from cjlink.workflows.scale.display import ESTIMATE, Display, Line
from cjlink.workflows.scale.inputs import JUDGE
from cjlink.workflows.scale.part_fit import PartFit
from cjlink.workflows.scale.win_chance import Spread, win_chances

WON_ALL, LOST_ALL, SELF_CHECK = "won_every_row", "lost_every_row", "failed_self_check"
ONE_SIDED, THIN_SET, INVALID = "one_sided", "thin_set", "invalid"
NOT_LINKED, NOT_JUDGED = "not_linked", "not_judged"
DIFFERENCES = ["first", "second", "part", *ESTIMATE, "win_chance", "from_judges", "flags"]
UNADJUSTED = "unadjusted_mean"
_ENDS = ["mean", "lower", "upper"]


def flag_lists(size: int, **flags: Mask | bool) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in range(size)]
    for name, raised in flags.items():
        for at in np.flatnonzero(np.broadcast_to(raised, size)):
            found[at].append(name)
    return found


class PartTables:
    """`alone` says that the part is the only one, so that there is nothing to link it to."""

    def __init__(
        self, fitted: PartFit, item_ids: Any, origin: str | None, display: Display, alone: bool
    ) -> None:
        self.fitted, self.part, self._alone = fitted, fitted.part, alone
        self.fit = fitted.found.fit if fitted.found else None
        self._unadjusted = fitted.found.unadjusted if fitted.found else None
        self._item_ids, part = item_ids[self.part.items], self.part
        self.judged: Mask = part.judgements > 0
        self._sizes = np.bincount(part.set_of[self.judged])
        self.at_origin = part.set_of == part.sets.index(origin) if origin in part.sets else True
        self.line = (
            display.line(self.fit.items.mean[self.judged & self.at_origin]) if self.fit else Line()
        )

    def _estimates(self, of: str, shown: Mask) -> dict[str, Floats]:
        """The columns of one of the fit's summaries. They are missing if the fit is invalid."""
        found = attrgetter(of)(self.fit) if self.fit else None
        return {name: np.where(shown, getattr(found, name, np.nan), np.nan) for name in ESTIMATE}

    @cached_property
    def _beats(self) -> tuple[Ints, Ints]:
        """Each two sets of which the first won or tied a row against the second."""
        rows = self.part.rows
        a, b = self.part.set_of[[rows.a, rows.b]]
        forth, back = (a != b) & (rows.score > 0), (a != b) & (rows.score < 1)
        return np.r_[a[forth], b[back]], np.r_[b[forth], a[back]]

    @cached_property
    def set_flags(self) -> list[list[str]]:
        size = len(self.part.sets)
        won, lost = (np.isin(np.arange(size), each) for each in self._beats)
        flags: dict[str, Mask | bool] = {
            WON_ALL: won & ~lost,
            LOST_ALL: lost & ~won,
            SELF_CHECK: self.fit.doubtful if self.fit else False,
            NOT_LINKED: size == 1 and not self._alone,
            INVALID: self.fit is None,
        }
        return flag_lists(size, **flags)

    @cached_property
    def _league(self) -> Ints:
        """Equal for sets with chains of wins both ways. Between others, only the prior bounds."""
        return leagues(*self._beats, len(self.part.sets))

    def difference_flags(self, first: int, second: int) -> list[str]:
        if first == second:
            return [INVALID] * (self.fit is None)
        flags = list(dict.fromkeys([*self.set_flags[first], *self.set_flags[second]]))
        flags = list(dict.fromkeys(ONE_SIDED if x in (WON_ALL, LOST_ALL) else x for x in flags))
        apart = self._league[first] != self._league[second] and ONE_SIDED not in flags
        return flags + [ONE_SIDED] * bool(apart)

    @cached_property
    def spreads(self) -> list[Spread]:
        if not (fit := self.fit):
            return []
        members = np.split(np.flatnonzero(self.judged), self._sizes.cumsum()[:-1])
        return [Spread.of(fit.items, own, sd) for own, sd in zip(members, fit.sets.sd, strict=True)]

    def sets(self) -> pd.DataFrame:
        part, sizes = self.part, self._sizes
        placed = np.full(len(sizes), len(sizes) > 1 or self._alone)
        table = pd.DataFrame(
            {
                "set_id": pd.Series(part.sets, dtype=object),
                "part": part.number,
                "items": sizes,
                **self._estimates("sets", placed),
                "spread": np.where(sizes > 1, [x.sd for x in self.spreads] or np.nan, np.nan),
                "flags": self.set_flags,
            }
        )
        if plain := self._unadjusted:
            table.insert(len(table.columns) - 1, UNADJUSTED, np.where(placed, plain.sets, np.nan))
        return self.line.restated(table, [*_ENDS, *[UNADJUSTED] * bool(plain)], ["sd", "spread"])

    def groups(self, names: Texts) -> pd.DataFrame:
        """`names` has the group of each of the evidence's items."""
        part = self.part
        group = np.full(len(part.items), -1) if part.traits.group is None else part.traits.group
        members = np.flatnonzero(self.judged & (group >= 0))
        _, first, sizes = np.unique(group[members], return_index=True, return_counts=True)
        first = members[first]
        table = pd.DataFrame(
            {
                "set_id": pd.Series(np.array(part.sets, object)[part.set_of[first]], dtype=object),
                "group": pd.Series(names[part.items[first]], dtype=object),
                "part": part.number,
                "items": sizes,
                **self._estimates("groups", sizes > 0),
            }
        )
        return self.line.restated(table, _ENDS, ["sd"])

    def adjustments(self, names: Sequence[str]) -> pd.DataFrame:
        found = self._estimates("adjustments", np.ones(len(names), bool))
        table = pd.DataFrame({"name": pd.Series(names, dtype=object), "part": self.part.number})
        return self.line.restated(table.assign(**found), (), ESTIMATE)

    def differences(self) -> pd.DataFrame:
        if not (self.fit and len(self.fit.differences.from_judges)):
            return pd.DataFrame(columns=DIFFERENCES)
        found, names = self.fit.differences.estimate, np.array(self.part.sets, dtype=object)
        first, second = np.triu_indices(len(names), 1)
        pairs = [(self.spreads[a], self.spreads[b]) for a, b in zip(first, second, strict=True)]
        table = pd.DataFrame(
            {
                "first": pd.Series(names[first], dtype=object),
                "second": pd.Series(names[second], dtype=object),
                "part": self.part.number,
                **self._estimates("differences.estimate", first < second),
                "win_chance": win_chances(self.fit.constants, pairs, found.mean, found.sd),
                "from_judges": self.fit.differences.from_judges,
                "flags": list(map(self.difference_flags, first.tolist(), second.tolist())),
            }
        )
        return self.line.restated(table, (), ESTIMATE)

    @cached_property
    def item_flags(self) -> list[list[str]]:
        part, score = self.part, self.part.rows.score
        won, lost = part.by_item(score, 1 - score) > 0, part.by_item(1 - score, score) > 0
        thin = np.array([bool({WON_ALL, LOST_ALL, SELF_CHECK} & {*x}) for x in self.set_flags])
        flags: dict[str, Mask | bool] = {
            WON_ALL: won & ~lost,
            LOST_ALL: lost & ~won,
            NOT_JUDGED: ~self.judged,
            THIN_SET: thin[part.set_of],
            INVALID: self.fit is None,
        }
        return flag_lists(len(won), **flags)

    def items(self) -> pd.DataFrame:
        """Indexed by position among the evidence's items."""
        part, found = self.part, self.fitted.found
        ranks = found.ranks if found else np.full((3, len(part.items)), np.nan)
        table = pd.DataFrame(
            {
                "set_id": pd.Series(np.array(part.sets, dtype=object)[part.set_of], dtype=object),
                "item_id": pd.Series(self._item_ids, dtype=object),
                "part": part.number,
                **self._estimates("items", self.judged),
                **dict(zip(["rank", "rank_lower", "rank_upper"], ranks, strict=True)),
                "judgements": part.judgements.round().astype(int),
                "flags": self.item_flags,
            }
        )
        if plain := self._unadjusted:
            table[UNADJUSTED] = np.where(self.judged, plain.items, np.nan)
            table["unadjusted_rank"] = pd.Series(plain.ranks).astype("Int64")
        ends = [*_ENDS, *[UNADJUSTED] * bool(plain)]
        return self.line.restated(table, ends, ["sd"]).set_axis(pd.Index(part.items))

    def judges(self) -> pd.DataFrame:
        """Those who are named."""
        part, found, size = self.part, self.fitted.found, len(self.part.judges)
        checks = found.judges if found else pd.DataFrame(False, range(size), list(FLAGS))
        everyone = np.ones(size, bool)
        table = pd.DataFrame(
            {
                "judge": pd.Series(part.judges, dtype=object),
                "part": part.number,
                "rows": np.bincount(part.rows.judge, part.rows.count).round().astype(int),
                "sharpness": self._estimates("sharpness", everyone)["mean"],
                "sharpness_sd": self._estimates("sharpness", everyone)["sd"],
                "caution": self._estimates("caution", everyone)["mean"],
                "side_bias": self._estimates("side_bias", everyone)["mean"],
                "side_bias_sd": self._estimates("side_bias", everyone)["sd"],
                "agreement": checks.get("agreement", np.nan),
                "median_time": checks.get("median_time", np.nan),
                "flags": flag_lists(size, **{x: checks[x].to_numpy() for x in FLAGS}),
            }
        )
        return self.line.restated(table[table[JUDGE] != ""], (), ["side_bias", "side_bias_sd"])

    def facts(self) -> dict[str, Any]:
        """The part's entry under `parts`. A term that the model lacks is missing."""
        part, fit, factor = self.part, self.fit, self.line.factor
        facts: dict[str, Any] = {
            "part": part.number,
            "items": len(part.items),
            "sets": len(part.sets),
            "judges": sum(map(bool, part.judges)),
            "judgements": round(part.rows.count.sum()),
            "valid": fit is not None,
            "clusters": [cluster.name for cluster in part.used_clusters],
            "reliability": self.fitted.found.reliability if self.fitted.found else np.nan,
            "epsilon": np.nan,
        }
        if fit is None:
            return facts
        found = fit.constants
        sds = {x: getattr(found, x) for x in ("set_sd", "taste_sd", "side_bias_sd")}
        sds["nest_sd"] = fit.nest_sd
        return facts | {
            "epsilon": found.epsilon,
            "epsilon_sd": found.epsilon_sd,
            "item_sd": factor * float(np.exp(np.log(found.item_sd).mean())),
            **{name: factor * sd or np.nan for name, sd in sds.items()},
            "sharpness_sd": found.sharpness_sd or np.nan,
            "caution_sd": found.caution_sd or np.nan,
            "side_bias": factor * found.shared_side_bias or np.nan,
            "cluster_sd": dict(zip(facts["clusters"], factor * found.cluster_sd, strict=True)),
            "thresholds": [factor * each for each in found.thresholds if each],
            "rho": found.rho,
            "items_from_judges": fit.items_from_judges,
        }
