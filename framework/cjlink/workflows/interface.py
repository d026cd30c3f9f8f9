"""What every workflow gives the rest of the program, and what every result can do."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, TypeVar

import pandas as pd
from attrs import evolve, field, frozen

from cjlink.errors import InputError
from cjlink.evidence.options import Reading
from cjlink.kernel.builds import software
from cjlink.kernel.contract import Contract, namesakes
from cjlink.kernel.registry import installed, registry
from cjlink.model import Caveat, Workers
from cjlink.model.personal import joined, with_names
from cjlink.model.stamp import Build, Stamp
from cjlink.report.blocks import Block, Paragraph
from cjlink.report.sections import Report, Section, after_finding, with_trust
from cjlink.store.folder import Stored
from cjlink.store.writer import Writer
from cjlink.workflows.comparison import (
    comparison_answer,
    comparison_sections,
    comparison_table,
    comparison_warnings,
)
from cjlink.workflows.exploratory import (
    EXPLORATORY,
    PLANS,
    exploratory_warnings,
    labelled_report,
    labelled_tables,
)
from cjlink.workflows.findings import Findings
from cjlink.workflows.lineage import Analysis, Lineage, PlanRun, Update
from cjlink.workflows.reported import Reported
from cjlink.workflows.wording import Wording

ResultT = TypeVar("ResultT", bound="Result")


@frozen
class Extent:
    """How much of a stored result to fit again, to check it."""

    plugins: frozenset[str]
    """Only what these plugins fitted. All of them are installed."""
    depth: Literal["sample", "usual", "all"] = "usual"
    """A sample of each plugin's work; what `verify` checks unasked; or everything."""


@frozen(kw_only=True)
class Request:
    """What a reanalysis asks for. A seed or estimators that are not given stay as they were."""

    contract: Contract
    seed: int | None = None
    estimators: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(factory=dict)
    """For a plan: other values of its exclusions and options, by dotted key."""
    lineage: Lineage = field(factory=Lineage)
    writer: Writer | None = None
    """For a workflow that saves as it goes."""


@frozen(kw_only=True)
class Workflow(Generic[ResultT]):
    """Declared as an entry point in the group `cjlink.workflows`, named by its result's `kind`.

    Attributes
    ----------
    load, parts : callable
        From a folder's parts to the result, and back.
    options : callable
        The record of options that it was made with, which is inherited by whatever builds on it.
    steps : callable
        The stamp of each plugin that the result rests on, with the name of its job.
    refit : callable
        The result with some of it fitted again, just as it was fitted first.
    checked, unchecked : str
        What the usual refit shows if it agrees, and what it leaves out.
    as_given : callable
        What it holds and never fits again, if anything, which a verification and a reanalysis say.
    findings : callable
        The values on which a refit must agree.
    faults : callable
        What can be seen to be wrong without a refit.
    rebuild : callable
        What the raw files would give under another contract.
    finish : callable
        The result with what was added to its fit, such as grades, worked out from that fit anew.
    analysis : callable
        The result's conclusions, and what they depend on.
    plan_run : callable, optional
        For the run of a plan: what anything that is fitted from it must repeat.
    protocol_run : callable, optional
        For a simulated study: its protocol, and each way in which it is not that protocol's run.
    warnings : callable
        Those that its fits and checks raised, and those that its input calls for. Nothing else can
        put a warning in a summary or on a page.
    checks : callable
        What its checks made sure of, each as a clause. A result with no warning says so.
    report, as_json, export : callable
        The result as the sections of its summary and page, as JSON, and as tables by file name.
    predict : callable, optional
        The chances for a table of pairs, given the keywords `estimators` and `encoding`.
    """

    load: Callable[[Stored], ResultT]
    parts: Callable[[ResultT], Mapping[str, object]]
    options: Callable[[ResultT], Reading] = lambda _: Reading()
    steps: Callable[[ResultT], list[tuple[str, Stamp]]]
    refit: Callable[[ResultT, Extent, Workers], ResultT]
    checked: str
    unchecked: str = ""
    as_given: Callable[[ResultT], str] = lambda _: ""
    findings: Callable[[ResultT], Findings]
    faults: Callable[[ResultT], Iterable[str]] = lambda _: ()
    rebuild: Callable[[ResultT, Request, Workers], "Result"]
    finish: Callable[[ResultT, Workers], ResultT] = lambda result, _: result
    analysis: Callable[[ResultT], Analysis]
    plan_run: Callable[[ResultT], PlanRun] | None = None
    protocol_run: Callable[[ResultT], PlanRun] | None = None
    warnings: Callable[[ResultT], Iterable[Caveat]]
    checks: Callable[[ResultT], Iterable[str]] = lambda _: ()
    as_json: Callable[[ResultT], dict[str, Any]]
    export: Callable[[ResultT], dict[str, pd.DataFrame]]
    report: Callable[[Any], Report]
    predict: Callable[..., pd.DataFrame] | None = None


def workflow_named(name: str) -> Workflow[Any]:
    for entry in installed("cjlink.workflows").select(name=name):
        workflow: Workflow[Any] = entry.load()
        return workflow
    raise InputError(f"This cjlink knows no result of the kind {name!r}.", "Upgrade cjlink.")


class Result(Reported):
    """Anything that can be stored, verified and reanalysed."""

    __slots__ = ()
    kind: ClassVar[str]
    """What a folder that holds it is called in its manifest."""
    lists_deviations: ClassVar[bool] = False
    """A plan does, and what its own options change in its contract is none."""

    @property
    def workflow(self) -> Workflow[Any]:
        return workflow_named(self.kind)

    if TYPE_CHECKING:

        @property
        def contract(self) -> Contract: ...

    @property
    def contracts(self) -> list[Contract]:
        """Its own, and that of any result that it rests on."""
        return [self.contract]

    @cached_property  # Unlike a property, this gives way to a subclass's field.
    def lineage(self) -> Lineage:
        """The analyses that led to it, and the builds that have worked on it."""
        return Lineage()

    @cached_property
    def updates(self) -> Sequence[Update]:
        """Each fit that its folder has held, with this one last. Some kinds are never updated."""
        return ()

    def with_lineage(self, lineage: Lineage) -> Self:
        return evolve(self, lineage=lineage)  # type: ignore[misc]

    @cached_property
    def wording(self) -> Wording:
        """Its title, and the word for an item that is chosen more often."""
        return Wording()

    def worded(self, wording: Wording) -> Self:
        """The result in these words, and in its own wherever they are not given."""
        merged = wording.over(self.wording)
        return self if merged == self.wording else evolve(self, wording=merged)  # type: ignore[misc]

    def in_unit(self, unit: str | Sequence[float] | None) -> Self:
        """The result with its figures restated. None keeps them as they are."""
        if unit is not None:
            raise InputError(f"A stored {self.kind} has one unit.", "Leave out --unit.")
        return self

    @property
    def shown_unit(self) -> str | None:
        """The unit of its figures, if it has a choice of them."""
        return getattr(self.workflow.options(self), "unit", None)

    def stored_in(self, folder: Path) -> Self:
        """The result as it is once it has been saved there."""
        return self

    @property
    def subject(self) -> "Result":
        """What a reanalysis of it starts from."""
        return self

    @property
    def plans_behind(self) -> tuple[PlanRun, ...]:
        """The runs of plans that it was fitted from. With any, it is exploratory."""
        if self.lineage.plans or not self.lineage.analyses:
            return self.lineage.plans
        # A reanalysis that has no record of the run behind it still holds that run's plan.
        subject = self.subject
        own = subject.workflow.plan_run
        return (own(subject),) if own else ()

    @property
    def plans_to_pass_on(self) -> tuple[PlanRun, ...]:
        """Those that are behind whatever is fitted from it."""
        own = self.workflow.plan_run
        if own and not self.lineage.analyses:
            return (*self.plans_behind, own(self))
        return self.plans_behind

    def after_plans(self, plans: Iterable[PlanRun]) -> Self:
        """The result as one that was fitted from these runs too."""
        every = tuple(dict.fromkeys([*self.lineage.plans, *plans]))
        if every == self.lineage.plans:
            return self
        return self.with_lineage(evolve(self.lineage, plans=every))

    @property
    def fit_to_question(self) -> "Result":
        """The result itself or, of a plan's run, the whole fit, labelled as exploratory."""
        fit: Result = getattr(self, EXPLORATORY, self)
        return fit.after_plans(self.plans_to_pass_on)

    @property
    def builds(self) -> list[Build]:
        """The package, version and source digest of each plugin used, where they are recorded."""
        stamped = [stamp.build for _, stamp in self.workflow.steps(self) if stamp.build]
        return list(dict.fromkeys([*stamped, *self.lineage.builds]))

    @property
    def all_valid(self) -> bool:
        """Whether every fit in it is valid."""
        return True

    @property
    def faults(self) -> list[str]:
        """What can be seen to be wrong with it, without fitting it again."""
        return list(self.workflow.faults(self))

    @property
    def warnings(self) -> list[Caveat]:
        """Every warning that its summary, its page and its JSON give."""
        analyses = self.lineage.analyses
        contracts = [*(each.contract for each in analyses), *self.contracts]
        own = list(self.workflow.warnings(self))
        found = [
            *exploratory_warnings(self.plans_behind, own),
            *own,
            *(Caveat("stored_fault", fault) for fault in self.faults),
            *(Caveat("contracts_share_a_name", said) for said in namesakes(contracts)),
        ]
        if self._is_compared:
            found += comparison_warnings(self.comparison)
        return found

    def inherited_warning(self) -> list[Caveat]:
        """What something that rests on it must repeat: its first warning, if it has any.

        A warning about the marks that it carries is about those answers, and not about its fit.
        """
        own = [each for each in self.warnings if not {PLANS, "marks"} & each.concerns.keys()]
        if not own:
            return []
        said = "In the result that this comes from: " + own[0].text
        if len(own) > 1:
            said += f" `cjlink show` on its folder gives the other warnings ({len(own) - 1:,})."
        return [evolve(own[0], text=said)]

    def report(self, own: Report | None = None) -> Report:
        """The workflow's, or else `own`, with how it compares to the analyses that led to it."""
        own = own or self.workflow.report(self)
        opening = [*self._inherited(), *self._other_builds()]
        if self._is_compared:
            opening += comparison_answer(self.comparison)
        as_given = self.workflow.as_given(self)
        if as_given and self.lineage.analyses:
            opening.append(Paragraph(f"Not analysed again, and so unable to differ: {as_given}"))
        whole = evolve(
            own.with_context(opening, self.comparison_sections()),
            title=self.wording.title or own.title,
            warnings=list(dict.fromkeys([*own.warnings, *self.warnings])),
            valid=self.all_valid,
            checks=list(self.workflow.checks(self)),
            changed=own.changed and not self.lists_deviations,
            making=self._making,
        )
        return labelled_report(whole, self.plans_behind)

    def comparison_sections(self) -> list[Section]:
        analyses = self.lineage.analyses
        return comparison_sections(analyses, self.comparison) if analyses else []

    def summary(self) -> list[Block]:
        """Its report, as the terminal prints it."""
        return self._titled(self.report().for_terminal())

    def answering(self, blocks: Iterable[Block], under: Contract | None = None) -> list[Block]:
        """The answer to a question about it, which is no more to be trusted than it is."""
        given = list(blocks)
        at = after_finding(given)
        label = exploratory_warnings(self.plans_behind)
        given[at:at] = [*label, *self.inherited_warning(), *self._inherited()]
        changed = bool((under or self.contract).changes) and not self.lists_deviations
        warned = any(isinstance(block, Caveat) for block in given)
        checks = list(self.workflow.checks(self))
        return self._titled(with_trust(given, self.all_valid, warned, changed, checks))

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        found = (
            self.exploratory_json()
            | self.workflow.as_json(self)
            | {"warnings": self.warnings, "builds": self.builds}
            | self.inherited_json()
        )
        if analyses := self.lineage.analyses:
            own = [
                {"contract": x.contract.stamp, "reference": x.reference or None} for x in analyses
            ]
            found |= {"analyses": own, "comparison": self.comparison}
        return found

    def exploratory_json(self) -> dict[str, Any]:
        """What its JSON adds, and that of a question about it, if it comes from a plan's run."""
        plans = self.plans_behind
        return {EXPLORATORY: True, "plans": plans} if plans else {}

    def export_tables(self) -> dict[str, pd.DataFrame]:
        """The tables that its folder has, by file name."""
        tables = self.workflow.export(self)
        if any(analysis.conclusions for analysis in self.lineage.analyses):
            tables["sensitivity.csv"] = self.comparison
        return labelled_tables(tables, self.plans_behind)

    @property
    def comparison(self) -> pd.DataFrame:
        """Each finding under each of the analyses that led to it."""
        return comparison_table(self.lineage.analyses)

    def inherited_json(self) -> dict[str, Any]:
        """What the JSON of a run adds, if it took anything over from an earlier result."""
        taken = {name: with_names(words) for name, words in self.lineage.inherited.items()}
        return {"inherited": taken} if taken else {}

    def _making(self) -> dict[str, str | None]:
        """A plugin describes its own method, so its package has a hand in a page too."""
        builds = [registry().builds.get(stamp.plugin) for _, stamp in self.workflow.steps(self)]
        packages = {f"{x.distribution} {x.version}" for x in builds if x and x.distribution}
        packages.add(f"cjlink {software()['cjlink']}")
        if None in builds:
            packages.add("without a plugin")
        return {
            "title": self.wording.title,
            "higher": self.wording.higher,
            "unit": self.shown_unit,
            "written_by": ", ".join(sorted(packages)),
        }

    def _inherited(self) -> list[Paragraph]:
        if not self.lineage.inherited:
            return []
        taken = joined(self.lineage.inherited.values(), "; ")
        return [Paragraph("Inherited from before: " + taken + ". --forget drops any of these.")]

    @property
    def _is_compared(self) -> bool:
        """Whether it is a reanalysis whose findings can still be set beside the original's."""
        analyses = self.lineage.analyses
        return bool(analyses and analyses[-1].conclusions) and self.subject is self

    def _titled(self, blocks: list[Block]) -> list[Block]:
        title = self.wording.title
        return [Paragraph(title, "answer"), *blocks] if title else blocks

    def _other_builds(self) -> list[Paragraph]:
        stamped = {(stamp.plugin, stamp.build) for _, stamp in self.workflow.steps(self)}
        others = [
            str(later)
            for later in self.lineage.builds
            if any(key == later.plugin and build != later for key, build in stamped)
        ]
        if not others:
            return []
        said = "Other builds have also worked on it, having agreed with a sample of its fits"
        return [Paragraph(f"{said}: {'; '.join(others)}.", "aside")]
