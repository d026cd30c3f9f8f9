"""What every workflow gives the rest of the program, and what every result can do."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import pandas as pd
from attrs import frozen

from cjlink.errors import InputError
from cjlink.kernel.registry import installed
from cjlink.model import Workers
from cjlink.report.blocks import Block
from cjlink.store.folder import Stored
from cjlink.workflows.findings import Findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cjlink.report.page import Report

ResultT = TypeVar("ResultT", bound="Result")


@frozen(kw_only=True)
class Workflow(Generic[ResultT]):
    """Declared as an entry point in the group `cjlink.workflows`, named by its result's `kind`."""

    load: Callable[[Stored], ResultT]
    parts: Callable[[ResultT], Mapping[str, object]]
    """What `load` reads: the result as the parts of a folder."""
    refit: Callable[[ResultT, Workers], ResultT]
    """The result, or as much of it as `verify` checks, fitted again from what is stored."""
    refitted: str
    """In words, what a refit that agrees has shown, and what it has not."""
    findings: Callable[[ResultT], Findings]
    summarise: Callable[[ResultT], list[Block]]
    as_json: Callable[[ResultT], Any]
    export: Callable[[ResultT], dict[str, pd.DataFrame]]
    """The tables for people, by file name."""
    report: Callable[[Any], "Report"]


def workflow_named(name: str) -> Workflow[Any]:
    for entry in installed("cjlink.workflows").select(name=name):
        workflow: Workflow[Any] = entry.load()
        return workflow
    raise InputError(f"This cjlink knows no result of the kind {name!r}.", "Upgrade cjlink.")


class Result:
    """The plots and the page of any result. Drawing code is loaded only when it is asked for."""

    __slots__ = ()
    kind: ClassVar[str]
    """What a folder that holds it is called in its manifest."""

    @property
    def workflow(self) -> Workflow[Any]:
        return workflow_named(self.kind)

    @property
    def all_valid(self) -> bool:
        """Whether every fit in it is valid."""
        return True

    def plot(self, name: str | None = None) -> "Figure":
        """Draw one of the report's plots.

        Parameters
        ----------
        name : str, optional
            A key of `plots()`. Without it, the first plot.

        Returns
        -------
        matplotlib.figure.Figure
            The plot, which a notebook shows without pyplot.

        Raises
        ------
        InputError
            If the result has no such plot.
        """
        return self.workflow.report(self).figure(name)

    def plots(self) -> dict[str, "Figure"]:
        """Draw every plot of the report.

        Returns
        -------
        dict of matplotlib.figure.Figure
            By name.
        """
        return {name: plot.figure() for name, plot in self.workflow.report(self).plots.items()}

    def to_html(self) -> str:
        """Write the report.

        Returns
        -------
        str
            One page, which needs no other file and no network.
        """
        return self.workflow.report(self).page()

    def _repr_html_(self) -> str:
        return self.workflow.report(self).opening()
