"""The steps from the older formats of a plan's power. Format 1 had none.

Format 2 stored it as a simulated study, in which each hypothesis stood as an estimator.
"""

from typing import Any

import pandas as pd

from cjlink.kernel.formats import Upgrades
from cjlink.workflows.protocol.resolved import without


def _arms_become_scenarios(old: dict[str, Any]) -> dict[str, Any]:
    content = old["study"]["content"]
    content = without(content, "arms", "estimators") | {"power": content["arms"]}
    return old | {"study": old["study"] | {"content": content}}


def _fits_become_verdicts(fits: pd.DataFrame) -> pd.DataFrame:
    names = {"estimator": "hypothesis", "status": "verdict", "failure": "flags"}
    used = fits.drop(columns=["warnings", "true_offset", "phase_a_seconds"])
    return used.rename(columns=lambda name: names.get(name, name.removeprefix("delta_")))


SCHEDULE: Upgrades = {3: _arms_become_scenarios}
FITS: Upgrades = {3: _fits_become_verdicts}
