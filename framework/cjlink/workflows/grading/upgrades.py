"""The steps from a rubric's older formats. No older format stored a grading."""

from typing import Any

from attrs import evolve

from cjlink.kernel.dispatch import dispatch
from cjlink.kernel.formats import Upgrades
from cjlink.kernel.registry import registry
from cjlink.workflows.grading.curves import level_curves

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


def _with_cuts_and_curves(rubric: Any) -> Any:
    """They were worked out at each showing, from the cumulative logit that every rubric fits."""
    rules = registry().plugins[rubric.rules_stamp.plugin]
    for_points: Any = registry().plugins[registry().in_role("points")]
    calibrations = {
        key: evolve(each, cutpoints=dispatch(rules, "cutpoints", each, rules.Settings()))
        for key, each in rubric.calibrations.items()
    }
    last = calibrations[rubric.stamp.plugin]
    curves = level_curves(for_points, last, rubric.labelled["theta"].to_numpy())
    return evolve(rubric, calibrations=calibrations, curves=curves)


RUBRIC: Upgrades = {3: _to_version_3}
RUBRIC_COMPLETIONS: Upgrades = {3: _with_cuts_and_curves}
