from pathlib import Path

from cjlink.cli import options


def compare(
    folder: Path,
    first: str,
    second: str,
    /,
    *,
    unit: options.UnitOption = None,
    words: options.Words = options.USUAL_WORDS,
    as_json: options.JsonOption = False,
) -> int:
    """Say how two sets, groups or items differ.

    A selector may use `set`, `item`, `part` and any column that the model held. Another column is
    refused, because an average of estimates that lean towards their set's mean would be biased.

    For example:

        cjlink compare demo/scale 2025 2024
        cjlink compare demo/scale item=25-essay01 item=24-essay01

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
    from cjlink.workflows.scale.report.queries import difference_blocks
    from cjlink.workflows.scale.tables import INVALID

    scale, label = scale_in(folder, words)
    scale = scale.in_unit(unit)
    found = scale.compare(first, second)
    context = {"unit": scale.display.unit, "contract": scale.contract.stamp}
    blocks = scale.answering(difference_blocks(scale, found))
    options.output(as_json, found.as_json() | context | label, blocks)
    return 3 if INVALID in found.flags else 0
