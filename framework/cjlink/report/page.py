"""Lay out blocks and plots as one HTML page, or as its opening for a notebook."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import TypeAlias

from attrs import evolve, field, frozen
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cjlink.errors import InputError, nearest
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.charts import Chart, styled
from cjlink.report.text import printable

_MOST_ROWS = 300


@frozen
class Plot:
    """A figure that is drawn when it is wanted. The caption says how to read it."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Chart]

    def figure(self) -> Chart:
        with styled():
            return self.draw()

    def svg(self) -> Markup:
        return Markup(self.figure().svg())


@frozen
class Facts:
    """Named IDs and digests."""

    entries: Sequence[tuple[str, str]]


@frozen
class Listing:
    text: str


@frozen
class Passage:
    """Prose to copy into a paper, with its references."""

    text: str
    references: Sequence[str]


@frozen
class Fold:
    """Detail that stays shut until the reader opens it."""

    summary: str
    parts: Sequence["Part"]


@frozen
class OfJudges:
    """Parts that speak of single judges, by their numbers or by their names."""

    numbered: Sequence["Part"]
    named: Sequence["Part"]


Part: TypeAlias = Block | Plot | Facts | Listing | Passage | Fold | OfJudges


@frozen
class PageSection:
    heading: str
    parts: list[Part] = field(factory=list)


@frozen
class Report:
    kind: str
    title: str
    standing: str
    """The contract or protocol, and its status."""
    parts: Sequence[Part]
    name_judges: bool = False

    def naming(self, name_judges: bool) -> "Report":
        return evolve(self, name_judges=name_judges)

    @property
    def shown(self) -> list[Part]:
        """The parts as a reader gets them. A page is for handing on, so it names nobody unasked."""
        return list(_shown(self.parts, self.name_judges))

    @property
    def plots(self) -> dict[str, Plot]:
        unfolded = (part.parts if isinstance(part, Fold) else [part] for part in self.shown)
        return {part.name: part for parts in unfolded for part in parts if isinstance(part, Plot)}

    def figure(self, name: str | None) -> Chart:
        if not (plots := self.plots):
            raise InputError("This result has nothing to plot.", "Print it to see why.")
        if name is not None and name not in plots:
            raise InputError(f"This result has no plot called {name!r}.", nearest(name, plots))
        return plots[name or next(iter(plots))].figure()

    def page(self) -> str:
        return self._render("page.html", sections_of(self.shown))

    def opening(self) -> str:
        """The answer and the first section, styled so as to leave the host page alone."""
        lead, first, *_ = sections_of(self.shown)
        spare = [part for part in first.parts if isinstance(part, Plot | Fold)][2:]
        kept = [part for part in first.parts if part not in spare]
        return self._render("opening.html", [lead, PageSection(first.heading, kept)])

    def _render(self, template: str, sections: list[PageSection]) -> str:
        lead, *rest = sections
        page = _templates().get_template(template)
        return page.render(report=self, lead=lead, sections=rest, figures=count(1))


def _shown(parts: Iterable[Part], name_judges: bool) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, OfJudges):
            yield from _shown(part.named if name_judges else part.numbered, name_judges)
        elif isinstance(part, Fold):
            yield evolve(part, parts=list(_shown(part.parts, name_judges)))
        elif isinstance(part, Paragraph) and part.unnamed is not None and not name_judges:
            yield Paragraph(part.unnamed, part.tone)
        else:
            yield part


def after_heading(blocks: Iterable[Part], *parts: Part) -> list[Part]:
    """A summary's blocks, with more parts set in under their first heading."""
    given = list(blocks)
    at = 1 + next(at for at, block in enumerate(given) if isinstance(block, Heading))
    return [*given[:at], *parts, *given[at:]]


def shortened(part: Part, most: int = _MOST_ROWS) -> list[Part]:
    """A long table is cut short, so that the page stays small enough to send."""
    if not isinstance(part, Table) or len(part.rows) <= most:
        return [part]
    note = f"These are the first {most:,} of {len(part.rows):,} rows. --json gives them all."
    return [evolve(part, rows=part.rows[:most]), Paragraph(note, "aside")]


def sections_of(parts: Iterable[Part]) -> list[PageSection]:
    """The first has no heading. Any other that is empty is left out."""
    sections = [PageSection("")]
    for part in parts:
        if isinstance(part, Heading):
            sections.append(PageSection(part.text))
        else:
            sections[-1].parts.append(part)
    return [sections[0], *(section for section in sections[1:] if section.parts)]


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("cjlink.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.filters["kind"] = lambda part: type(part).__name__
    return environment
