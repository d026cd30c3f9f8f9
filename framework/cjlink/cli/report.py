from pathlib import Path

from cjlink.cli.options import JsonOption, NameJudgesOption, UnitOption, output
from cjlink.report.blocks import Paragraph


def report(
    folder: Path,
    /,
    *,
    unit: UnitOption = None,
    name_judges: NameJudgesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Make a stored result's page and CSV tables again. Nothing is refitted."""
    from cjlink.workflows.folders import write_page

    page = write_page(folder, tables=True, unit=unit, name_judges=name_judges)
    output(as_json, {"page": str(page)}, [Paragraph(str(page), "verbatim")])
