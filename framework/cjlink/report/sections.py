"""A report: one list of sections, with the result's warnings, for the terminal and the page."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import TypeVar

from attrs import evolve, field, frozen

from cjlink.errors import listed
from cjlink.model.caveat import Caveat
from cjlink.report.blocks import Block, Heading, Long, Paragraph, Part, Table, Technical

_T = TypeVar("_T")

_ROWS_IN_TERMINAL = 20
_INVALID = "Do not rely on this: a fit failed its checks, as the warnings below explain."
_WARNED = "Use this with care, and read each warning below before you rely on it."
_SOUND = "No check found a fault."
_CHANGED = " This run changed some of the settings that were fixed in advance."


def _listed(parts: Iterable[Part]) -> list[Part]:
    return list(parts)


@frozen
class Section:
    """Parts under a heading. A report's first section has none, and gives the answer."""

    heading: str
    parts: list[Part] = field(factory=list, converter=_listed)
    about: str = ""
    """A kind of thing, such as `judges`. The warnings that concern those open this section."""


@frozen(kw_only=True)
class Report:
    kind: str
    title: str
    standing: str
    """The contract or protocol, and its status."""
    sections: Sequence[Section]
    warnings: Sequence[Caveat] = ()
    valid: bool = True
    changed: bool = False
    """Whether the run changed its contract."""
    checks: Sequence[str] = ()
    """What was looked at."""
    making: Callable[[], dict[str, str | None]] = dict
    """The words, the unit and the software that it was made with, which a page records."""

    def with_context(self, opening: Sequence[Part], sections: Sequence[Section]) -> "Report":
        """With more at the end of its first section, and further sections straight after that."""
        lead, *rest = self.sections
        lead = evolve(lead, parts=[*lead.parts, *opening])
        return evolve(self, sections=[lead, *sections, *rest])

    def laid_out(self) -> list[tuple[str, list[Part | Caveat]]]:
        """Each heading with its parts, and with every warning in its place."""
        (lead, *rest), waiting = self.sections, list(self.warnings)
        found: list[tuple[str, list[Part | Caveat]]] = []
        for section in rest:
            own = [each for each in waiting if section.about in each.concerns]
            waiting = [each for each in waiting if section.about not in each.concerns]
            found.append((section.heading, [*own, *section.parts]))
        parts = [*lead.parts, *waiting]
        opening = with_trust(parts, self.valid, bool(self.warnings), self.changed, self.checks)
        return [("", opening), *found]

    def for_terminal(self) -> list[Block]:
        """Without what only a page can show, and without sections that hold nothing else."""
        blocks: list[Block] = []
        for heading, parts in self.laid_out():
            printed = list(printed_parts(parts))
            if heading and printed:
                blocks.append(Heading(heading))
            blocks += printed
        return blocks


def printed_parts(parts: Iterable[Part | Caveat]) -> Iterator[Block]:
    for part in parts:
        if isinstance(part, Long):
            yield from part.up_to(_ROWS_IN_TERMINAL)
        elif isinstance(part, Technical):
            yield from printed_parts(part.parts)
        elif isinstance(part, Paragraph | Table | Caveat):
            yield part


def _has_tone(part: object, tone: str) -> bool:
    return isinstance(part, Paragraph) and part.tone == tone


def after_finding(parts: Iterable[object]) -> int:
    """How many of the parts, from the first, give the answer."""
    return len(list(takewhile(lambda part: _has_tone(part, "answer"), parts)))


def with_trust(
    parts: Sequence[_T], valid: bool, warned: bool, changed: bool, checks: Sequence[str]
) -> list[_T | Paragraph]:
    """With the sentence that follows the finding, on what the checks found.

    A result with no warning may have a sentence of its own, in the tone `trust`.
    """
    own = [x for x in parts if isinstance(x, Paragraph) and x.tone == "trust"]
    rest = [x for x in parts if not _has_tone(x, "trust")]
    if not valid:
        said = _INVALID
    elif warned:
        said = _WARNED
    elif own:
        said = str(own[0].text)
    elif checks:
        said = f"{_SOUND} cjlink checked {listed(f'that {x}' for x in checks)}."
    else:
        said = _SOUND
    if changed:
        said += _CHANGED
    at = after_finding(rest)
    return [*rest[:at], Paragraph(said, "trust"), *rest[at:]]
