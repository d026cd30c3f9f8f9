"""Which rows the contract lets a link use, and where each of the others went."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from attrs import frozen

from cjlink.evidence.identity import error_at
from cjlink.evidence.sets import as_items, item_positions
from cjlink.kernel.digests import RowDigests
from cjlink.model import Comparisons, Mask
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.terms import EvidenceRules


@frozen
class Fate:
    """So many judgements, used or left out for one reason."""

    code: str
    used: bool
    reason: str
    judgements: int


class Selection:
    """The evidence as index arrays. Items are numbered as `evidence.items` lists them."""

    def __init__(self, link_input: LinkInput, rules: EvidenceRules) -> None:
        self.input, self.rows = link_input, link_input.evidence.rows
        keys = as_items(link_input.evidence.items)
        self.item_ids: dict[str, list[str]] = {}
        for set_id, item_id in keys:
            self.item_ids.setdefault(set_id, []).append(item_id)
        self.sets = list(self.item_ids)
        self._set_of = np.repeat(np.arange(len(self.sets)), [*map(len, self.item_ids.values())])
        position = {key: i for i, key in enumerate(keys)}
        self.a, self.b = (item_positions(self.rows, side, position) for side in "AB")
        self._a_set, self._b_set = self._set_of[self.a], self._set_of[self.b]
        hub = self.sets.index(link_input.hub)
        self._off_hub = (self._a_set != self._b_set) & (self._a_set != hub) & (self._b_set != hub)
        self._count, self._y = self.rows["count"].to_numpy(float), self.rows["y_A"].to_numpy(float)
        self.ordered: Mask = self.rows["ordered"].to_numpy(bool)
        outcome = self.rows["outcome"].to_numpy(object)
        self._is = {kind: outcome == kind for kind in ("win", "tie", "skipped", "graded")}
        # Leaving soft outcomes out would keep only the surest rows, and so bias the scores.
        self.soft: Mask = outcome == "soft"
        decided = self._is["win"] | self.soft
        self.usable: Mask = decided | (self._is["tie"] & (rules.ties == "half"))
        # Each estimator asks for the same rows again.
        self._digests: dict[bytes, str] = {}
        self._gathered: dict[tuple[bytes, tuple[str, ...]], Comparisons] = {}
        self._refuse(rules.skipped, "skipped", self._is["skipped"], "has no outcome")
        self._refuse(rules.graded, "graded", self._is["graded"], "is graded, and a link takes wins")
        self._refuse(rules.between_spokes, "between_spokes", self._off_hub, "joins two spokes")

    def _refuse(self, rule: str, key: str, rows: Mask, what: str) -> None:
        if rule == "refuse" and rows.any():
            mend = f"Remove such rows ({rows.sum():,}), or use --set evidence.{key}=drop."
            raise error_at(self.rows[rows], 0, f"This judgement {what}.", mend)

    def _among(self, sets: Collection[str]) -> Mask:
        return np.array([set_id in sets for set_id in self.sets], bool)

    def within(self, sets: Collection[str]) -> Mask:
        inside: Mask = self.usable & (self._a_set == self._b_set) & self._among(sets)[self._a_set]
        return inside

    def cross(self, spokes: Collection[str]) -> Mask:
        chosen = self._among(spokes)
        rows: Mask = self.usable & (chosen[self._a_set] ^ chosen[self._b_set]) & ~self._off_hub
        return rows

    def unusable(self, one: str, other: str) -> Mask:
        """The rows between two sets, or within one, whose outcome the contract leaves out."""
        a, b = self.sets.index(one), self.sets.index(other)
        ahead, back = (
            (self._a_set == a) & (self._b_set == b),
            (self._a_set == b) & (self._b_set == a),
        )
        rows: Mask = ~self.usable & (ahead | back)
        return rows

    def judgements(self, rows: Mask) -> int:
        return int(self._count[rows].sum())

    @cached_property
    def _row_digests(self) -> RowDigests:
        return RowDigests(self.rows)

    def digest(self, rows: Mask) -> str:
        if (key := rows.tobytes()) not in self._digests:
            self._digests[key] = self._row_digests.of(rows)
        return self._digests[key]

    def comparisons(self, rows: Mask, sets: list[str]) -> Comparisons:
        """Those rows, with the items of `sets` numbered end to end in that order."""
        if (key := (rows.tobytes(), tuple(sets))) in self._gathered:
            return self._gathered[key]
        kept = np.concatenate([np.flatnonzero(self._set_of == self.sets.index(s)) for s in sets])
        renumbered = np.full(len(self._set_of), -1)
        renumbered[kept] = np.arange(len(kept))
        # A tie is half a win for each side, and a soft outcome is shared likewise.
        a_wins, b_wins = np.flatnonzero(rows & (self._y > 0)), np.flatnonzero(rows & (self._y < 1))
        both = np.r_[a_wins, b_wins]
        share = np.r_[self._y[a_wins], 1 - self._y[b_wins]]
        self._gathered[key] = Comparisons.of(
            renumbered[self.a[both]],
            renumbered[self.b[both]],
            np.arange(len(both)) < len(a_wins),
            self.ordered[both],
            self._count[both] * share,
        )
        return self._gathered[key]

    def fates(self, used: set[str]) -> tuple[Fate, ...]:
        """Every judgement, once. `used` are the sets whose own rows some fit has read."""
        linked = {self.input.hub, *self.input.spokes}
        kinds = [
            ("within", True, "within a set", self.within(linked & used)),
            ("judge_only", True, "within another set, for Phase A", self.within(used - linked)),
            ("cross", True, "across the hub and a spoke", self.cross(self.input.spokes)),
            ("tie", False, "a tie", self._is["tie"] & ~self.usable),
            ("skipped", False, "no outcome", self._is["skipped"]),
            ("graded", False, "a graded outcome", self._is["graded"]),
            ("between_spokes", False, "between two sets, neither the hub", self._off_hub),
            ("scores_brought", False, "within a set with brought scores", self.within(linked)),
            ("other_set", False, "involves a set that is not being linked", self.usable),
        ]
        fates, told = [], np.zeros(len(self.rows), bool)
        for code, is_used, reason, rows in kinds:
            if (judgements := self.judgements(rows & ~told)) or code in ("within", "cross"):
                fates.append(Fate(code, is_used, reason, judgements))
            told |= rows
        return tuple(fates)

    def unjudged(self) -> list[tuple[str, str]]:
        """The items of the hub and spokes that no usable row names."""
        keys = as_items(self.input.evidence.items)
        idle = self._among({self.input.hub, *self.input.spokes})[self._set_of]
        idle[np.r_[self.a[self.usable], self.b[self.usable]]] = False
        return [keys[i] for i in np.flatnonzero(idle)]
