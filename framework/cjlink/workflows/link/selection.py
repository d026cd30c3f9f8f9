"""Which rows the contract lets a link use, and where each of the others went."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from attrs import frozen

from cjlink.evidence.identity import error_at
from cjlink.evidence.sets import as_items, item_ends
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import RowDigests
from cjlink.kernel.dispatch import ask
from cjlink.model import Caveat, Comparisons, Ints, Mask
from cjlink.model.arrays import components
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.repeats import RepeatWeights
from cjlink.workflows.scale.keys import DESIGN, ScaleSection
from cjlink.workflows.scale.options import ScaleOptions
from cjlink.workflows.scale.parts import Part, meetings_in, modelled_part, with_margins


@frozen
class Fate:
    """So many judgements, used or left out for one reason."""

    code: str
    used: bool
    reason: str
    judgements: int


class Selection:
    """The evidence as index arrays. Items are numbered as `evidence.items` lists them."""

    def __init__(self, link_input: LinkInput, contract: Contract) -> None:
        terms, self._contract = contract.typed(LinkKeys), contract
        rules, self._guards = terms.evidence, terms.safeguards
        self.input, self.rows = link_input, link_input.evidence.rows
        keys = as_items(link_input.evidence.items)
        self.item_ids: dict[str, list[str]] = {}
        for set_id, item_id in keys:
            self.item_ids.setdefault(set_id, []).append(item_id)
        self.sets = list(self.item_ids)
        self._set_of = np.repeat(np.arange(len(self.sets)), [*map(len, self.item_ids.values())])
        self.a, self.b = item_ends(self.rows, keys)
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
        self._gathered: dict[tuple[bytes, tuple[str, ...], bool], Comparisons] = {}
        self._refuse(rules.skipped, "skipped", self._is["skipped"], "has no outcome")
        self._refuse(rules.graded, "graded", self._is["graded"], "is graded, and a link takes wins")
        self._refuse(rules.between_spokes, "between_spokes", self._off_hub, "joins two spokes")
        self._repeats = None
        if (guards := self._guards) and guards.weigh_repeats and len(self.rows):
            ends, least = np.array([self.a, self.b]), guards.min_repeated_share
            self._repeats = RepeatWeights(self.rows, ends, self.usable, self.part, contract, least)
        self.follows_ids: Mask = np.zeros(len(self.rows), bool)
        if self._guards and self.ordered.any():
            self._set_aside_order_of_ids()

    def _set_aside_order_of_ids(self) -> None:
        """Set by set and then link by link, so that no set depends on what arrives later."""
        given = self.input
        for name in self.sets:
            frozen_hub = given.reference if name == given.hub else None
            said = (frozen_hub or given).evidence.reading.ordered
            own = self.among([name])
            if not said and self._follow_ids(own):
                self.follows_ids |= own
        for spoke in () if given.evidence.reading.ordered else given.spokes:
            both = self.among([given.hub, spoke])
            if self._follow_ids(both):
                self.follows_ids |= both & (self._a_set != self._b_set)
        self.follows_ids &= self.ordered
        self.ordered = self.ordered & ~self.follows_ids

    def _follow_ids(self, chosen: Mask) -> bool:
        ends, ids = np.array([self.a[chosen], self.b[chosen]]), self.input.evidence.items["item_id"]
        meetings = meetings_in(self.rows[chosen], ends, self._set_of, ids)
        return bool(ask(self._contract, DESIGN, "follows_ids", meetings))

    def among(self, sets: Collection[str]) -> Mask:
        """The wins, ties and soft outcomes within these sets and across them."""
        chosen = self._among(sets)
        rows: Mask = (self.usable | self._is["tie"]) & chosen[self._a_set] & chosen[self._b_set]
        return rows

    def joined_to_hub(self) -> list[str]:
        """The hub, and the sets that a chain of usable rows joins to it."""
        group = components(self._a_set[self.usable], self._b_set[self.usable], len(self.sets))
        return [
            name
            for name, own in zip(self.sets, group, strict=True)
            if own == group[self.sets.index(self.input.hub)]
        ]

    def part(self, sets: list[str], section: ScaleSection, ties: bool) -> Part | None:
        """These sets for the joint scale. Without `ties`, the contract's rule for them holds."""
        chosen = self.among(sets) & (self.usable | ties)
        if not chosen.any():
            return None
        rows = with_margins(self.rows[chosen]).assign(ordered=self.ordered[chosen])
        if not ties:
            halves = rows["outcome"] == "tie"
            rows = rows.assign(
                outcome=rows["outcome"].mask(halves, "soft"), margin=rows["margin"].mask(halves, 1)
            )
        ends = self._renumbered(sets)[np.array([self.a[chosen], self.b[chosen]])]
        set_of = np.repeat(np.arange(len(sets)), [len(self.item_ids[name]) for name in sets])
        ids = (item for name in sets for item in self.item_ids[name])
        meetings, terms = meetings_in(rows, ends, set_of, ids), section.model_terms
        return modelled_part(
            self._contract, rows, meetings, tuple(sets), ScaleOptions(), terms=terms
        )

    def _renumbered(self, sets: list[str]) -> Ints:
        kept = np.concatenate([np.flatnonzero(self._set_of == self.sets.index(s)) for s in sets])
        renumbered = np.full(len(self._set_of), -1)
        renumbered[kept] = np.arange(len(kept))
        return renumbered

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

    def ties_across(self, spoke: str) -> Mask:
        """The ties with the hub that are not among the usable rows."""
        rows: Mask = self.unusable(self.input.hub, spoke) & self._is["tie"]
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

    def comparisons(self, rows: Mask, sets: list[str], weighted: bool = True) -> Comparisons:
        """Those rows, with the items of `sets` numbered end to end in that order."""
        if (key := (rows.tobytes(), tuple(sets), weighted)) in self._gathered:
            return self._gathered[key]
        renumbered, count = (
            self._renumbered(sets),
            self._count * (self._repeats.of(rows) if weighted and self._repeats else 1),
        )
        # A tie is half a win for each side, and a soft outcome is shared likewise.
        a_wins, b_wins = np.flatnonzero(rows & (self._y > 0)), np.flatnonzero(rows & (self._y < 1))
        both = np.r_[a_wins, b_wins]
        share = np.r_[self._y[a_wins], 1 - self._y[b_wins]]
        self._gathered[key] = Comparisons.of(
            renumbered[self.a[both]],
            renumbered[self.b[both]],
            np.arange(len(both)) < len(a_wins),
            self.ordered[both],
            count[both] * share,
        )
        return self._gathered[key]

    def repeat_cautions(self, rows: Mask) -> list[Caveat]:
        """Where the weights that `comparisons` gives those rows could not be measured."""
        return self._repeats.cautions(rows) if self._repeats else []

    def fates(self, used: set[str], with_ties: Collection[str] = ()) -> tuple[Fate, ...]:
        """Every judgement, once. `used` are the sets whose own rows some fit has read.

        `with_ties` are the spokes for which a fit has taken ties as evidence.
        """
        linked = {self.input.hub, *self.input.spokes}
        tied = (
            self.among([self.input.hub, *with_ties])
            & ~self._off_hub
            & ~self.usable
            & bool(with_ties)
        )
        one_set = self._a_set == self._b_set
        kinds = [
            ("within", True, "within a set", self.within(linked & used)),
            ("judge_only", True, "within another set, for Phase A", self.within(used - linked)),
            ("cross", True, "across the hub and a spoke", self.cross(self.input.spokes)),
            ("tie_within", True, "a tie within a set, by the joint scale alone", tied & one_set),
            ("tie_across", True, "a tie across, by the joint scale alone", tied),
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
