"""The steps from a rubric's older formats. No older format stored a grading."""

from typing import Any

from cjlink.kernel.formats import Upgrades
from cjlink.kernel.registry import registry

Fields = dict[str, Any]

_OF_THE_LABELS = ("slope_not_positive", "weak_slope", "single_item_level")


def _to_version_3(old: Fields) -> Fields:
    """The rules of grading were no plugin then, so they have no build and no specimen."""
    rules: Fields = {"plugin": registry().in_role("grading"), "digests": {}, "build": None}
    return old | {
        "label_warnings": [each for each in old["warnings"] if each["code"] in _OF_THE_LABELS],
        "input_warnings": [each for each in old["warnings"] if each["code"] not in _OF_THE_LABELS],
        "rules_stamp": old["stamp"] | rules,
    }


RUBRIC: Upgrades = {3: _to_version_3}
