"""The steps from older formats of an equating's folder, by the format that each leads to."""

import re
from typing import Any

from attrs import evolve

from cjlink.evidence.spelling import plain
from cjlink.kernel.formats import Upgrades
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.checks import checked
from cjlink.workflows.equate.inputs import SideInput
from cjlink.workflows.equate.keys import EquatingKeys
from cjlink.workflows.equate.result import Equating, SideSummary
from cjlink.workflows.equate.sides import SHARED_SOURCE

_CHOSEN_VALUE = re.compile(r"(?<==)[^,]+?(?=,|\)$)")


def _with_options(inputs: dict[str, Any]) -> dict[str, Any]:
    """Only `independent` was stored. The other options had left their mark on rows and contract."""
    return inputs | {"options": {"independent": inputs["independent"]}}


def _with_clusters(side: dict[str, Any]) -> dict[str, Any]:
    """No fit allowed for a column beside its judges."""
    return side | {"clusters": []}


def _with_checks(result: Equating) -> Equating:
    """The checks were made at each showing, by formulas that no plugin held."""
    result = checked(_without_judges_in_names(result))

    def stamp_of(plugin: str) -> Stamp:
        return evolve(result.stamp, plugin=plugin, digests={}, seed=None, build=None)

    stamps = {job: stamp_of(stamp.plugin) for job, stamp in result.checks.stamps.items()}
    result = evolve(result, stored_checks=evolve(result.checks, stamps=stamps))
    if _was_checked_for_overlap(result):
        section = result.contract.typed(EquatingKeys).equating.overlap
        result = evolve(result, overlap_stamp=stamp_of(section["plugin"]))
    return result


def _was_checked_for_overlap(result: Equating) -> bool:
    assert result.inputs
    stated_dependent = result.inputs.options.independent is False
    known_dependent = any(note.code == SHARED_SOURCE for note in result.messages)
    both_fitted = all(side.kind == "fit" for side in result.sides)
    return both_fitted and not stated_dependent and not known_dependent


def _without_judges_in_names(result: Equating) -> Equating:
    """Format 1 named a side after its rows, as in `all.csv (judge=Ann)`, and a page shows names.

    A reanalysis took such names into format 2.
    """
    assert result.inputs
    judges = {
        plain(judge)
        for side in result.inputs.sides
        if side.evidence is not None
        for judge in side.evidence.rows["judge"].unique()
    }

    def renamed(part: int, given: SideInput, side: SideSummary) -> tuple[SideInput, SideSummary]:
        values = _CHOSEN_VALUE.findall(side.name)
        if not any(plain(value.strip()) in judges for value in values):
            return given, side
        name = f"{_CHOSEN_VALUE.sub('…', side.name)} (part {part})"
        return evolve(given, name=name), evolve(side, name=name)

    first_given, first = renamed(1, result.inputs.sides[0], result.sides[0])
    second_given, second = renamed(2, result.inputs.sides[1], result.sides[1])
    inputs = evolve(result.inputs, sides=(first_given, second_given))
    return evolve(result, inputs=inputs, sides=(first, second))


INPUTS: Upgrades = {3: _with_options}
SIDE: Upgrades = {3: _with_clusters}
EQUATING: Upgrades = {3: _with_checks}
