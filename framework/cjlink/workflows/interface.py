"""Plots and a page for a result. The drawing code is loaded only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cjlink.report.page import Report


class Displayed:
    __slots__ = ()

    def plot(self, name: str | None = None) -> "Figure":
        """One of the report's plots, by its name in `plots()`. Without a name, the first."""
        return self._report().figure(name)

    def plots(self) -> dict[str, "Figure"]:
        """Every plot of the report, by name."""
        return {name: plot.figure() for name, plot in self._report().plots.items()}

    def to_html(self) -> str:
        """The report: one page, which needs no other file and no network."""
        return self._report().page()

    def _repr_html_(self) -> str:
        return self._report().opening()

    def _report(self) -> "Report":
        report: Report = import_module("cjlink.workflows.reports").report_of(self)
        return report
