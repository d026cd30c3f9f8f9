import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Any, Literal

import cjlink
from cjlink.cli import options
from cjlink.errors import InputError
from cjlink.report.terminal import tell


def pairs(
    folder: Path | None = None,
    /,
    *,
    count: int | None = None,
    items: Path | None = None,
    goal: Literal["sets", "items"] | None = None,
    between: tuple[str, str] | None = None,
    judges: str | None = None,
    max_per_item: int | None = None,
    target_sd: float | None = None,
    among: Path | None = None,
    selector: str | None = None,
    encoding: options.EncodingOption = None,
    seed: options.SeedOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Print the pairs to judge next, as CSV, or say how many more judgements an SD needs.

    Parameters
    ----------
    folder
        One that `cjlink scale --out` made.
    count
        The number of pairs.
    items
        In place of a folder: a table of items, for a first batch.
    goal
        What to make precise. The default is sets, if there are several.
    between
        Two sets whose difference is the whole goal.
    judges
        A,B,…: share the pairs among these judges.
    max_per_item
        How often an item may be shown. The default is 8, or more if the batch needs it.
    target_sd
        Say how many more judgements would bring the goal's SD down to this.
    among
        A table of the only pairs that may be chosen.
    selector
        A plugin, such as random_pairs@1, in place of the contract's.
    """
    from cjlink.cli.results import scale_in

    shared: dict[str, Any] = {
        "judges": judges,
        "max_per_item": max_per_item,
        "seed": seed,
        "encoding": encoding,
    }
    fitted: dict[str, Any] = {"goal": goal, "between": between, "target_sd": target_sd}
    fitted |= {"among": among, "selector": selector}
    if folder is not None and items is None:
        found = scale_in(folder)[0].pairs(count, **shared, **fitted)
    elif folder is not None:
        mend = f"Add them first, with `cjlink scale {folder} --items {items} --out {folder}`."
        raise InputError("A folder has its own list of items.", mend)
    elif items is None or count is None:
        mend = "Give a scale's folder or, for a first batch, --items FILE --count N."
        raise InputError("There is nothing to pair.", mend)
    elif given := [name for name, value in fitted.items() if value is not None]:
        cause = f"--{given[0].replace('_', '-')} needs a fitted scale, and a first batch has none."
        raise InputError(cause, "Leave it out.")
    else:
        found = cjlink.first_pairs(items, count, **shared)
    if as_json or count is None:
        options.output(as_json, found.as_json(), found.summary())
        return
    if isinstance(sys.stdout, TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # A file must hold every ID as it is.
    sys.stdout.write(found.to_csv())
    for paragraph in found.summary():
        tell(paragraph.text)
