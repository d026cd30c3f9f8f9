from pathlib import Path

from cjlink.cli import options


def compare(
    folder: Path,
    first: str,
    second: str,
    /,
    *,
    unit: options.UnitOption = None,
    as_json: options.JsonOption = False,
) -> int:
    """Give the difference between two sets, groups or items of a scale, and the win chance.

    Parameters
    ----------
    folder
        One that `cjlink scale --out` made.
    first
        A set's name, or a selector such as item=007 or set=2012,grade=B.
    second
        The same, for what is taken from it.
    """
    from cjlink.cli.results import scale_in
    from cjlink.workflows.scale.query_summary import difference_blocks
    from cjlink.workflows.scale.tables import INVALID

    scale, label = scale_in(folder)
    scale = scale.in_unit(unit)
    found = scale.compare(first, second)
    context = {"unit": scale.display.unit, "contract": scale.contract.stamp}
    options.output(as_json, found.as_json() | context | label, difference_blocks(scale, found))
    return 3 if INVALID in found.flags else 0
