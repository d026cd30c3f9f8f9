"""The plots and the page of anything that has a report."""

from typing import TYPE_CHECKING

import pandas as pd

from cjlink.evidence import Source
from cjlink.evidence.item_columns import item_table, listed_columns
from cjlink.evidence.options import Values, texts
from cjlink.model.evidence import ITEM_COLUMNS
from cjlink.report.items import chosen_columns
from cjlink.report.sections import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cjlink.report.page import Page


def page_of(
    report: Report, name_judges: bool = False, columns: pd.DataFrame | None = None
) -> "Page":
    # Drawing takes long to import, and a summary does without it.
    from cjlink.report.page import Page

    return Page(report, name_judges, columns)


class Reported:
    """What has plots and a page. Every result does."""

    __slots__ = ()

    def report(self) -> Report:
        """The sections of its summary and its page."""
        raise NotImplementedError

    @property
    def item_columns(self) -> pd.DataFrame:
        """Each item's set and ID, with those of the user's columns that the result keeps."""
        return pd.DataFrame(columns=ITEM_COLUMNS)

    def plot(self, name: str | None = None, *, name_judges: bool = False) -> "Figure":
        """Draw one of the report's plots.

        Parameters
        ----------
        name : str, optional
            A key of `plots()`. Without it, the first plot.
        name_judges : bool, default False
            Show the judges' names. Otherwise they are numbered, as in `judges.csv`.

        Returns
        -------
        matplotlib.figure.Figure
            The plot, which a notebook shows without pyplot.

        Raises
        ------
        InputError
            If the result has no such plot.
        """
        return page_of(self.report(), name_judges).figure(name)

    def plots(self, *, name_judges: bool = False) -> dict[str, "Figure"]:
        """Draw every plot of the report.

        Parameters
        ----------
        name_judges : bool, default False
            Show the judges' names. Otherwise they are numbered, as in `judges.csv`.

        Returns
        -------
        dict of matplotlib.figure.Figure
            By name.
        """
        page = page_of(self.report(), name_judges)
        return {name: page.figure(name) for name in page.plots}

    def to_html(
        self, *, name_judges: bool = False, show: Values | None = None, items: Source | None = None
    ) -> str:
        """Write the report.

        Parameters
        ----------
        name_judges : bool, default False
            Show the judges' names. Otherwise they are numbered, as in `judges.csv`.
        show : str or iterable of str, optional
            Columns of the table of items, such as the pupil's name, to list beside each item.
        items : path or DataFrame, optional
            That table. A scale keeps the one that it was given.

        Returns
        -------
        str
            One page, which needs no other file and no network.
        """
        columns = None
        if names := texts(show):
            kept = self.item_columns if items is None else listed_columns(item_table(items, None))
            columns = chosen_columns(kept, names)
        return page_of(self.report(), name_judges, columns).html()

    def _repr_html_(self) -> str:
        return page_of(self.report()).opening()
