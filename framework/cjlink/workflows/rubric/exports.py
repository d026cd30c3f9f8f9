"""References and grades as JSON for programs and as tables for people."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from attrs import asdict
from attrs.filters import exclude

from cjlink.kernel.digests import named_fields
from cjlink.workflows.link.checks import check_hub
from cjlink.workflows.link.reference import SCOPE, FrozenHub
from cjlink.workflows.reading import soft_judgements
from cjlink.workflows.rubric.result import Transport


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
        **named_fields(rubric, "calibrations cutpoints agreement warnings"),
        "items": reference.items.reset_index(),
    }


def transport_json(transport: Transport) -> dict[str, Any]:
    fields = asdict(transport, recurse=False, filter=exclude("rubric", "contract"))
    stamp, check = fields.pop("stamp"), transport.check
    return fields | {
        "method": stamp.plugin,
        "levels": transport.rubric.levels,
        "check": check and asdict(check, recurse=False) | {"consistent": check.consistent},
        "provenance": stamp,
    }


def transport_tables(transports: Sequence[Transport]) -> dict[str, pd.DataFrame]:
    return {
        "grades.csv": pd.concat(_labelled(x.items, x) for x in transports),
        "shares.csv": pd.concat(_labelled(x.shares, x) for x in transports),
    }


def _labelled(table: pd.DataFrame, transport: Transport) -> pd.DataFrame:
    front = {"spoke_id": transport.spoke_id, "estimator": transport.estimator}
    return table.assign(**front)[[*front, *table.columns]].assign(
        method=transport.stamp.plugin,
        calibration=transport.calibration_method,
        contract_status=transport.stamp.contract.status,
        takes_as_known="; ".join(transport.takes_as_known),
    )


def reference_tables(reference: FrozenHub) -> dict[str, pd.DataFrame]:
    return {
        "items.csv": reference.items.reset_index(),
        "cutpoints.csv": reference.rubric.cutpoints,
        "judges.csv": check_hub(reference).judges,
    }
