"""Options and plumbing that commands share."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from cyclopts import Parameter, validators

from cjlink.report.blocks import Block
from cjlink.report.terminal import progress_bars, show

if TYPE_CHECKING:
    from cjlink.model import Workers

ContractOption: TypeAlias = Annotated[
    str | None, Parameter(help="A shipped ID@VERSION, a YAML file, a lock or a result folder.")
]
SetOption: TypeAlias = Annotated[
    tuple[str, ...],
    Parameter(
        name="--set",
        help="KEY=VALUE: change the contract for this run, which then says `deviation`.",
    ),
]
SeedOption: TypeAlias = Annotated[
    int | None,
    Parameter(
        help="For anything random. The default is fixed.",
        validator=validators.Number(gte=0, lt=2**53),
    ),
]
JobsOption: TypeAlias = Annotated[
    int | None,
    Parameter(
        help="Processes to use. The default is one a core, up to 8.",
        validator=validators.Number(gte=1, lte=256),
    ),
]
JsonOption: TypeAlias = Annotated[
    bool, Parameter(name="--json", help="Print one JSON object, and nothing else.")
]
OutOption: TypeAlias = Annotated[
    Path | None, Parameter(help="A folder for the result, its tables and its page.")
]
ColumnsOption: TypeAlias = Annotated[
    str | None, Parameter(help="Name unknown headers: winner=Won,loser=Lost,judge=Who.")
]
EncodingOption: TypeAlias = Annotated[
    str | None, Parameter(help="The text encoding, if not UTF-8, UTF-16 or cp1252.")
]
OrderedOption: TypeAlias = Annotated[
    bool | None,
    Parameter(
        negative="--unordered",
        help="Whether A really was shown before B. Usually the layout tells.",
    ),
]
EstimatorOption: TypeAlias = Annotated[
    tuple[str, ...], Parameter(help="A contract's label, or a plugin ID. May be repeated.")
]


def reading(columns: str | None, ordered: bool | None, encoding: str | None) -> dict[str, Any]:
    """The options of a judgement file, as keywords for `read_judgements`."""
    from cjlink.evidence import parse_columns

    named = parse_columns(columns) if columns else None
    return {"columns": named, "ordered": ordered, "encoding": encoding}


@contextmanager
def workers_for(jobs: int | None) -> Iterator["Workers"]:
    """Processes for the work, with progress bars."""
    from cjlink.model import Workers

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with progress_bars() as progress, Workers(jobs or min(cores or 1, 8), progress) as workers:
        yield workers


def output(as_json: bool, data: Any, blocks: Iterable[Block] = ()) -> None:
    """Print the data for a program, or else the blocks for a person."""
    if as_json:
        from cjlink.store.plain import plain

        print(json.dumps(plain(data), allow_nan=False))
    else:
        show(blocks)
