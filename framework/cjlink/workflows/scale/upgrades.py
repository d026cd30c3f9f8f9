"""The steps from a scale's older formats. Format 1 had no scales."""

from typing import Any

from attrs import evolve, frozen

from cjlink.kernel.dispatch import ask
from cjlink.kernel.formats import Upgrades
from cjlink.kernel.registry import registry
from cjlink.model.term import fitted_terms
from cjlink.store.codec import record
from cjlink.store.folder import Stored
from cjlink.workflows.scale.fit import PartFit, mark_scale
from cjlink.workflows.scale.keys import QUESTIONS
from cjlink.workflows.scale.parts import Part, parts_of
from cjlink.workflows.scale.result import Scale, finished, other_stamps
from cjlink.workflows.scale.state import SavedMarks
from cjlink.workflows.scale.traits import traits_of

Fields = dict[str, Any]


def _renamed(old: Fields) -> Fields:
    return old | {"options": old["choices"], "updates": old["history"]}


def _room_for_flags(old: Fields) -> Fields:
    return old | {"flags": {"items": {}, "sets": {}, "league": []}}


def _room_for_answers(old: Fields) -> Fields:
    """Format 2 kept each set's curves before any was straightened."""
    return old | {
        "ranks": {"ranks": old["ranks"], "reliability": old["reliability"]},
        "sets": {"spread": [], "reliability": [], "win_chance": []},
        "marks": {"curves": old["curves"], "relations": []} if old["curves"] else None,
    }


SCALE: Upgrades = {3: _renamed}
PART_FIT: Upgrades = {3: _room_for_flags}
FOUND: Upgrades = {3: _room_for_answers}


@frozen
class _Display:
    """A part of its own in format 2."""

    unit: str
    boundaries: SavedMarks | None


def completions(stored: Stored) -> Upgrades:
    def to_version_3(scale: Scale) -> Scale:
        """Format 2 stored the fits, and worked out whatever else was shown each time."""
        display, contract = stored.get("display", _Display), scale.contract
        traits = traits_of(scale.input, scale.options)
        modelled = parts_of(scale.input.evidence, scale.options, contract, traits)
        pairs = zip(scale.fits, modelled, strict=True)
        stamps = other_stamps(contract)
        return finished(
            evolve(
                scale,
                options=evolve(scale.options, unit=display.unit),
                saved_marks=display.boundaries,
                fits=tuple(_with_answers(scale, fitted, part) for fitted, (part, _) in pairs),
                other_stamps={
                    job: evolve(each, software=scale.stamp.software, build=None)
                    for job, each in stamps.items()
                },
            )
        )

    return {3: to_version_3}


def _with_answers(scale: Scale, fitted: PartFit, modelled: Part) -> PartFit:
    contract, found = scale.contract, fitted.found
    part = evolve(fitted.part, needs=modelled.needs, decisions=modelled.decisions)
    problem = scale.problem_of(part)
    flags = ask(contract, QUESTIONS, "flags", problem, found.fit if found else None)
    if found:
        asked = evolve(scale.fitted(part.number), problem=problem)
        table = getattr(registry().plugins.get(scale.stamp.plugin), "terms", ())
        found = evolve(
            found,
            fit=evolve(found.fit, terms=fitted_terms(table, problem)),
            sets=ask(contract, QUESTIONS, "sets", asked),
            marks=mark_scale(contract, asked, found.marks.curves) if found.marks else None,
        )
    return evolve(fitted, part=part, flags=flags, found=found)


record(_Display, "unit boundaries")
