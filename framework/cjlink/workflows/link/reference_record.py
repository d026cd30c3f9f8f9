"""A reference's folder."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence import csv_text
from cjlink.store.folder import FolderPath, Writer, load
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.rubric.fit import calibrate
from cjlink.workflows.rubric.hub_check import changed_parts, check_reference

KIND = "reference"
REFIT_TOLERANCE = 1e-6


def hub_scores(reference: FrozenHub) -> pd.DataFrame:
    """`theta, sd, label` by item ID."""
    scores, labels = reference.scores, reference.rubric.labelled.set_index("item_id")["label"]
    index = pd.Index(reference.item_ids, dtype=object, name="item_id")
    return pd.DataFrame({"theta": scores.points, "sd": scores.sd}, index).assign(label=labels)


def reference_exports(reference: FrozenHub) -> dict[str, str]:
    return {
        "items.csv": csv_text(hub_scores(reference).reset_index()),
        "cutpoints.csv": csv_text(reference.rubric.cutpoints),
    }


def save_reference(writer: Writer, reference: FrozenHub) -> None:
    if writer.previous:
        old = writer.previous.get("reference", FrozenHub).digests
        if changed := [name for name, now in reference.digests.items() if old.get(name) != now]:
            cause = f"It holds a frozen reference that differs in its {', '.join(changed)}."
            raise InputError(cause, "Name another folder.", writer.folder)
    writer.save({"reference": reference}, exports=reference_exports(reference))


def load_reference(source: FolderPath | FrozenHub) -> FrozenHub:
    """Open what `cjlink rubric fit` stored, and check each part against its digest."""
    if not isinstance(source, FrozenHub):
        source = load(source, KIND).get("reference", FrozenHub)
    check_reference(source)
    return source


def verify_reference(folder: FolderPath) -> list[str]:
    """Check the digests, calibrate the stored scores again, and list what differs."""
    reference = load(folder, KIND).get("reference", FrozenHub)
    if changed := changed_parts(reference):
        return [f"The digest of the reference's {name} does not match." for name in changed]
    return list(_refit_differences(reference))


def _refit_differences(reference: FrozenHub) -> Iterator[str]:
    scores, stored = hub_scores(reference), reference.rubric
    labels = scores.pop("label").dropna()
    again = calibrate(scores, labels, stored.levels, reference.contract, None)
    for key, calibration in stored.calibrations.items():
        for name in ("centre", "scale", "thresholds", "slope", "cov"):
            was, now = getattr(calibration, name), getattr(again.calibrations[key], name)
            if not np.allclose(was, now, REFIT_TOLERANCE, REFIT_TOLERANCE):
                yield f"{key}: a refit gives another value of {name}."
