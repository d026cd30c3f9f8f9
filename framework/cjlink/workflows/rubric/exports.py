"""References and grades as JSON for programs and as tables for people."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from cjlink.evidence.item_columns import aligned, free_name
from cjlink.kernel.digests import named_fields
from cjlink.model.evidence import ITEM_COLUMNS
from cjlink.workflows.grading.result import Grading
from cjlink.workflows.link.reference import SCOPE, FrozenHub
from cjlink.workflows.link.result import LinkSession
from cjlink.workflows.reading import soft_judgements
from cjlink.workflows.rubric.cohort import grades_of, reference_of
from cjlink.workflows.scale.exports import with_flags_as_text

_OF_A_LINK = ["spoke_id", "estimator"]


def reference_json(reference: FrozenHub) -> dict[str, Any]:
    rubric = reference.rubric
    return {
        "contract": reference.contract.stamp,
        "reference_digest": reference.digest,
        "digests": reference.digests,
        "hub_id": reference.set_id,
        "trait": reference.trait,
        "provenance": reference.provenance,
        "scope": dict(SCOPE),
        "orientation": reference.orientation,
        "judge": reference.phase_a.judge,
        "judgements": reference.scores.observations,
        "soft_judgements": soft_judgements(reference.evidence.rows),
        "reading": reference.evidence.reading,
        "reliability": reference.scores.reliability,
        "phase_a_audit": reference.phase_a.runs[0].audit,
        **named_fields(rubric, "levels n_labelled category_counts hub_mean"),
        **named_fields(rubric, "calibrations cutpoints agreement"),
        "items": reference.items.reset_index(),
    }


def reference_tables(reference: FrozenHub) -> dict[str, pd.DataFrame]:
    return {
        "items.csv": reference.items.reset_index(),
        "cutpoints.csv": reference.rubric.cutpoints,
        "judges.csv": reference.checks.judges,
    }


def session_grades_json(session: LinkSession) -> dict[str, Any]:
    grades = grades_of(session)
    return {
        "contract": grades.contract.stamp,
        "transports": [_transport_json(each, reference_of(session)) for each in grades.gradings],
        "refused": [str(refusal) for refusal in grades.refusals],
    }


def _transport_json(grading: Grading, reference: FrozenHub) -> dict[str, Any]:
    return {
        "hub_id": reference.set_id,
        "spoke_id": grading.items["set_id"].iloc[0],
        "trait": reference.trait,
        **named_fields(grading, "estimator items shares cutpoints"),
        **named_fields(grading, "confidence item_uncertainty takes_as_known check warnings"),
        "calibration_method": grading.calibration_method,
        "method": grading.stamp.plugin,
        "rules": grading.rules_stamp.plugin,
        "levels": grading.rubric.levels,
        "provenance": grading.stamp,
    }


def grade_tables(
    gradings: Sequence[Grading], item_columns: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """`item_columns` are the user's own, as the graded result keeps them."""
    items = [_described(x.items.assign(grade_chance=x.grade_chances), x) for x in gradings]
    shares = [_described(with_flags_as_text(x.shares), x) for x in gradings]
    return {
        "grades.csv": _mark_sheet(pd.concat(items, ignore_index=True), item_columns),
        "shares.csv": pd.concat(shares),
        "cutpoints.csv": pd.concat(x.cutpoints for x in gradings).drop_duplicates(),
    }


def _described(table: pd.DataFrame, grading: Grading) -> pd.DataFrame:
    """With how it was made on every row, since a table may be handed on alone."""
    if grading.estimator:
        of_link = table.assign(spoke_id=table["set_id"], estimator=grading.estimator)
        table = of_link[[*_OF_A_LINK, *table.columns]]
    return table.assign(
        method=grading.stamp.plugin,
        calibration=grading.calibration_method,
        contract_status=grading.stamp.contract.status,
        takes_as_known="; ".join(grading.takes_as_known),
    )


def _mark_sheet(items: pd.DataFrame, item_columns: pd.DataFrame) -> pd.DataFrame:
    """What a teacher needs comes first: the user's own columns, the grade and its chance."""
    own = aligned([item_columns], items)
    for name in own.columns.intersection(items.columns):
        own = own.rename(columns={name: free_name(name, [name, *own])})
    first = [*items.columns.intersection(_OF_A_LINK), *ITEM_COLUMNS, *own, "grade", "grade_chance"]
    return items.join(own)[[*first, *items.columns.drop(first, errors="ignore")]]
