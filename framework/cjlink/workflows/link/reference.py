"""A rubric reference: a graded hub, frozen with all that any estimator needs of it."""

from collections.abc import Collection

import pandas as pd
from attrs import frozen

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract
from cjlink.model.estimator import Needs
from cjlink.model.evidence import Evidence
from cjlink.workflows.interface import Result
from cjlink.workflows.link.phase_a_result import PhaseA, SetScores
from cjlink.workflows.link.reference_rubric import CalibratedRubric

HIGHER_IS_BETTER = "higher_is_better"


@frozen(eq=False, repr=False, kw_only=True)
class FrozenHub(Result):
    """A session that links to it stores it whole, and so needs no other folder."""

    kind = "reference"
    digest: str
    """Of `digests`: the one identity of this reference, for every estimator."""
    digests: dict[str, str]
    """Of each part, by its name, as it was when the hub was fitted."""
    set_id: str
    trait: str
    orientation: str = HIGHER_IS_BETTER
    contract: Contract
    evidence: Evidence
    phase_a: PhaseA
    rubric: CalibratedRubric

    @property
    def item_ids(self) -> list[str]:
        return self.evidence.item_ids(self.set_id)

    @property
    def scores(self) -> SetScores:
        return self.phase_a.sets[self.set_id]

    @property
    def items(self) -> pd.DataFrame:
        """`theta, sd, label` by item ID."""
        scores, labels = self.scores, self.rubric.labelled.set_index("item_id")["label"]
        index = pd.Index(self.item_ids, dtype=object, name="item_id")
        return pd.DataFrame({"theta": scores.points, "sd": scores.sd}, index).assign(label=labels)

    def require(self, needs: Collection[Needs]) -> None:
        if "draws" in needs and self.scores.draws is None:
            raise InputError(
                "The reference holds no draws, and this estimator needs them.",
                "Use another estimator, or make the reference again with `rubric fit --draws`.",
            )

    def __repr__(self) -> str:
        sizes = f"{len(self.item_ids):,} items, {self.rubric.n_labelled:,} labelled"
        levels = " < ".join(self.rubric.levels)
        return f"<FrozenHub {self.set_id!r}: {sizes}; {levels}; digest {self.digest[:12]}>"
