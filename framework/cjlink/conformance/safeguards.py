"""The checks of a link's safeguards, on a hub and a spoke whose items have all met."""

from functools import cached_property

import numpy as np
from attrs import evolve

from cjlink.conformance import verdicts
from cjlink.conformance.designs import round_robin
from cjlink.conformance.suite import Check, Suite
from cjlink.conformance.verdicts import require
from cjlink.model import (
    BroughtScores,
    Comparisons,
    Floats,
    Judge,
    LinkDesign,
    Locations,
    OffsetOnScale,
    RepeatProblem,
    Summary,
)
from cjlink.workflows.scale.keys import scale_section

_SIZE = 10


class SafeguardSuite(Suite):
    """The checks of a safeguard.

    Its widening must take in the joint scale's offset, and lie along the offset alone. Copies must
    count once, and independent repeats in full. It must refuse reversed scores, and neither refuse
    true ones nor warn of a sound design.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "widening": self.widening,
            "weighing repeats": self.repeats,
            "testing brought scores": self.brought_scores,
            "sparing a sound design": self.sound_design,
        }

    @cached_property
    def theta(self) -> Floats:
        return np.asarray(self.rng().normal(np.repeat([0.0, 0.5], _SIZE)))

    @cached_property
    def rows(self) -> Comparisons:
        everyone = np.ones((2 * _SIZE, 2 * _SIZE), bool)
        return round_robin(self.theta, everyone, 3, Judge(), self.rng(1))

    def widening(self) -> None:
        items = Summary.normal(self.theta, np.full(2 * _SIZE, 0.3))
        own = Locations(Summary.normal(0.5, 0.1), items, _SIZE)
        joint = OffsetOnScale(mean=0.9, sd=0.2)
        wide: Locations = self.call("widen", own, joint, self.settings)
        require(wide.offset.sd >= joint.sd, "The widened SD is less than the joint scale's.")
        require(
            wide.offset.upper > joint.mean, "The widened interval misses the joint scale's mean."
        )
        along_offset = np.repeat([0.0, wide.offset.sd**2 - own.offset.sd**2], _SIZE)
        gained = wide.items.sd**2 - items.sd**2
        verdicts.unmoved(
            along_offset, gained, 1e-9, "Against the offset's, an item's added variance"
        )

    def repeats(self) -> None:
        count = np.arange(1.0, _SIZE)
        copies = RepeatProblem(
            sets=("hub",),
            a=np.arange(_SIZE - 1),
            b=np.arange(1, _SIZE),
            levels=np.zeros((1, _SIZE - 1), np.intp),
            count=count,
            min_share=0.0,
            terms=scale_section(self.contract).model_terms,
            rho=lambda _: 1.0,
        )
        weights = self.call("weigh_repeats", copies, self.settings).weights
        verdicts.unmoved(1 / count, weights, 1e-9, "Where repeats are copies, a weight")
        independent = evolve(copies, rho=lambda _: 0.0)
        weights = self.call("weigh_repeats", independent, self.settings).weights
        verdicts.unmoved(np.ones(len(count)), weights, 1e-9, "Where they are independent, a weight")

    def brought_scores(self) -> None:
        true = BroughtScores(
            scores=self.theta, n_hub=_SIZE, rows=self.rows, max_unit_ratio=3, contradiction_z=3.5
        )
        require(self.call("check_scores", true, self.settings) is None, "It refuses true scores.")
        found = self.call("check_scores", evolve(true, scores=-self.theta), self.settings)
        require(bool(found and found.is_reversed), "It does not find that scores are reversed.")

    def sound_design(self) -> None:
        design = LinkDesign(
            sets=("hub", "spoke"),
            sizes=(_SIZE, _SIZE),
            rows=self.rows,
            has_ties=False,
            judges=5,
            judges_across=5,
            unit_is_given=False,
            left_out=(0, 0),
            unjoined=0,
            least_class=5,
            decisions=(),
        )
        warnings = self.call("check_design", design, self.settings)
        require(not warnings, "It warns of a design in which every two items met.")
