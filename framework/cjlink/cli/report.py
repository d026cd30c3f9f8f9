from pathlib import Path

from cjlink.cli import options
from cjlink.report.blocks import Paragraph


def report(
    folder: Path,
    /,
    *,
    unit: options.UnitOption = None,
    items: options.ItemsToShow = None,
    page: options.Page = options.USUAL_PAGE,
    as_json: options.JsonOption = False,
) -> None:
    """Make a stored result's page and tables again. Nothing is refitted.

    For example:

        cjlink report demo/scale --title "Year 6 writing" --higher better

    Parameters
    ----------
    folder
        One that --out made.
    """
    from cjlink.cli.results import Presenter
    from cjlink.workflows.folders import write_page

    path = str(write_page(folder, Presenter(page, items).html, tables=True, unit=unit))
    options.output(as_json, {"page": path}, [Paragraph(path, "verbatim")])
