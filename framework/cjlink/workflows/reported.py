"""The plots and the page of anything that has a report."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cjlink.report.page import Report


class Reported:
    """Drawing code is loaded only when it is asked for."""

    __slots__ = ()

    def report(self) -> "Report":
        """The parts of its page."""
        raise NotImplementedError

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
        return self.report().naming(name_judges).figure(name)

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
        plots = self.report().naming(name_judges).plots
        return {name: plot.figure() for name, plot in plots.items()}

    def to_html(self, *, name_judges: bool = False) -> str:
        """Write the report.

        Parameters
        ----------
        name_judges : bool, default False
            Show the judges' names. Otherwise they are numbered, as in `judges.csv`.

        Returns
        -------
        str
            One page, which needs no other file and no network.
        """
        return self.report().naming(name_judges).page()

    def _repr_html_(self) -> str:
        return self.report().opening()
