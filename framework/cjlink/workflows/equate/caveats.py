"""An equating's warnings: from its plugins' notes, its unit check and its checks on the judges."""

from collections.abc import Iterator

from attrs import evolve

from cjlink.model import Caveat, Note
from cjlink.model.equater import UnitCheck
from cjlink.report.text import interval, number
from cjlink.workflows.equate.objects import SIDES
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.judges.report import judge_warnings

_DRIFT_FOUND = "drift_found"
_UNIT_DIFFERS = "unit_differs"
_UNIT_OR_DRIFT = "unit_or_drift"


def of_side(title: str, note: Note) -> Note:
    """A note on one side, as it stands among the equating's."""
    return evolve(note, text=_opening(title) + note.text)


def _opening(title: str) -> str:
    return f"{title.capitalize()} side: "


def calls_for_warning(note: Note) -> bool:
    """Whether it becomes a warning. Drift does, since the shift is not to be used as it stands."""
    return note.warning or note.code == _DRIFT_FOUND


def raised_by(result: Equating) -> Iterator[Caveat]:
    """The warnings of an equating that has its checks, from the gravest."""
    notes = [note for note in result.messages if calls_for_warning(note)]
    if result.unit and units_differ(result):
        advice = [note for note in notes if note.code in (_UNIT_DIFFERS, _UNIT_OR_DRIFT)]
        yield _of_unit(result.unit, result.confidence, advice)
        notes = [note for note in notes if note not in advice]
    for note in notes:
        yield Caveat(note.code, note.text, _concerns(note, result))
    for title, side in zip(SIDES, result.sides, strict=True):
        # A prompt that stands out is no fault.
        if title in result.checks.sides and not side.cluster:
            checks = result.checks.sides[title]
            flags = judge_warnings(checks.judges, f"On the {title} side, ")
            for warning in (*checks.warnings, *flags):
                yield evolve(warning, concerns={"sides": [title], **warning.concerns})


def _concerns(note: Note, result: Equating) -> dict[str, list[str]]:
    for title in SIDES:
        if note.text.startswith(_opening(title)):
            return {"sides": [title]}
    if note.code == _DRIFT_FOUND:
        return {"items": result.drifting}
    return {}


def units_differ(result: Equating) -> bool:
    """Whether they differ, and the equating has left them so."""
    return result.unit is not None and result.unit.differs and result.shift_method != "linear"


def _of_unit(unit: UnitCheck, confidence: float, advice: list[Note]) -> Caveat:
    if any(note.code == _UNIT_OR_DRIFT for note in advice):
        code, verb = _UNIT_OR_DRIFT, "may have"
    else:
        code, verb = _UNIT_DIFFERS, "have"
    opening = f"The two scales {verb} different units: {spread_text(unit, confidence)}"
    return Caveat(code, " ".join([opening, *(note.text for note in advice)]))


def spread_text(unit: UnitCheck, confidence: float) -> str:
    """What the unit check found, as the end of a sentence."""
    ends = f"{100 * confidence:g}% interval {interval(unit.lower, unit.upper)}"
    if unit.any_dependence:
        ends += ", widened as the sides may be dependent"
    return (
        f"the common objects spread {number(unit.ratio, 2)} times as far on the second side as "
        f"on the first, allowing for measurement error ({ends})."
    )
