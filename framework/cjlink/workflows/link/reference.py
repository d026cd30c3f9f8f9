"""A rubric reference: a graded hub, frozen with all that any estimator needs of it."""

import pandas as pd
from attrs import field, frozen

from cjlink.evidence.row_forms import one_way_round
from cjlink.kernel.contract import Contract
from cjlink.model.evidence import Evidence
from cjlink.report.catalogue import split_changes
from cjlink.workflows.checks.run import Checks
from cjlink.workflows.grading.result import CalibratedRubric
from cjlink.workflows.interface import Result
from cjlink.workflows.lineage import Lineage
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.phase_a_result import PhaseA, SetScores, phase_a_keys
from cjlink.workflows.wording import Wording

SCOPE = {"phase": "A", "judge_scope": "shared"}


@frozen(eq=False, repr=False, kw_only=True)
class FrozenHub(Result):
    """A rubric reference. A session that links to it stores it whole.

    Attributes
    ----------
    digest : str
        The digest of `digests`: the one identity of this reference, for every estimator.
    digests : dict of str
        The digest of each part, by its name, as it was when the hub was fitted.
    set_id : str
        The name of the hub's set.
    trait, orientation : str
        What was judged, and which end of the scale is better.
    contract : Contract
        The contract under which it was fitted.
    evidence : Evidence
        The hub's own judgements and items.
    phase_a : PhaseA
        The judge and the hub's scores.
    rubric : CalibratedRubric
        The cutpoints between the levels, on the hub's scale.
    checks : Checks
        Those on the hub's judging.
    provenance : dict of str
        The user's own description, such as a study's name. No digest covers it.
    items : DataFrame
        The columns `theta`, `sd` and `label`, by item ID.
    """

    kind = "reference"
    digest: str
    digests: dict[str, str]
    set_id: str
    trait: str
    orientation: str = "higher_is_better"
    contract: Contract
    evidence: Evidence
    phase_a: PhaseA
    rubric: CalibratedRubric
    checks: Checks = field(factory=Checks)
    provenance: dict[str, str] = field(factory=dict)
    lineage: Lineage = field(factory=Lineage)
    wording: Wording = field(factory=Wording)

    @property
    def phase_a_keys(self) -> list[str]:
        """The keys of the contract on which its scores and judge depend."""
        return phase_a_keys(self.phase_a, self.contract.typed(LinkKeys))

    def departures_from(self, contract: Contract) -> str:
        """The values that it was scored under and `contract` has otherwise, or "" if none."""
        keys = [key for key in self.phase_a_keys if key != "gates.phase_a"]
        chosen, following = split_changes(self.contract.changes_to(contract, keys))
        return "; ".join(map(str, chosen or following))

    @property
    def item_ids(self) -> list[str]:
        return self.evidence.item_ids(self.set_id)

    @property
    def canonical_evidence(self) -> pd.DataFrame:
        """Its rows in order of ID, with their phase and the scope of their judge.

        Every row lies within the hub, which is Phase A, and one judge is fitted to them all.
        """
        rows = one_way_round(self.evidence.rows).sort_values("observation_id", ignore_index=True)
        columns = ["observation_id", "A_item", "B_item", "y_A", "count", "ordered", "judge"]
        return rows[columns].assign(**SCOPE)

    @property
    def scores(self) -> SetScores:
        return self.phase_a.sets[self.set_id]

    @property
    def items(self) -> pd.DataFrame:
        """`theta, sd, label` by item ID."""
        scores, labels = self.scores, self.rubric.labelled.set_index("item_id")["label"]
        index = pd.Index(self.item_ids, dtype=object, name="item_id")
        return pd.DataFrame({"theta": scores.points, "sd": scores.sd}, index).assign(label=labels)

    def __repr__(self) -> str:
        sizes = f"{len(self.item_ids):,} items, {self.rubric.n_labelled:,} labelled"
        levels = " < ".join(self.rubric.levels)
        return f"<FrozenHub {self.set_id!r}: {sizes}; {levels}; digest {self.digest[:12]}>"
