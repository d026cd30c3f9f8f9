"""The command's equating from its inputs, and its folder: the inputs, contract and result."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve, field, frozen

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.store.codec import plain
from cjlink.store.folder import FolderPath, Writer, load
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.calibration import BtlFit, calibrate
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.equate.run import compare

KIND = "equating"
REFIT_TOLERANCE = 1e-6


@frozen(eq=False)
class SideInput:
    """Judgements with their anchors, or else a bank."""

    name: str
    evidence: Evidence | None = None
    bank: Bank | None = None
    anchors: dict[str, float] = field(factory=dict)
    unselected_rows: int = 0

    @property
    def ids(self) -> list[str]:
        if self.evidence is not None:
            return list(self.evidence.items["item_id"])
        return [] if self.bank is None else list(self.bank.table["object"])


@frozen(eq=False)
class Inputs:
    sides: tuple[SideInput, SideInput]
    pairs: dict[str, str]
    independent: bool | None
    seed: int


def run_equating(inputs: Inputs, contract: Contract, workers: Workers) -> Equating:
    first, second = (_calibrated(side, contract) for side in inputs.sides)
    names = tuple(side.name for side in inputs.sides)
    design = inputs.pairs, inputs.independent, contract, inputs.seed
    result = compare((first, second), *design, names=names, workers=workers)
    one, other = (
        evolve(summary, unselected_rows=side.unselected_rows)
        for summary, side in zip(result.sides, inputs.sides, strict=True)
    )
    return evolve(result, sides=(one, other))


def _calibrated(side: SideInput, contract: Contract) -> BtlFit | Bank:
    if side.bank is not None:
        return side.bank
    assert side.evidence is not None
    try:
        return calibrate(side.evidence, side.anchors, contract)
    except InputError as error:
        raise InputError(error.cause, error.mend, error.file or side.name, error.row) from None


def save_equating(
    writer: Writer,
    inputs: Inputs,
    contract: Contract,
    result: Equating,
    exports: Mapping[str, str],
    replace: bool,
) -> None:
    """Store the equating, unless that would destroy another without being told to."""
    if writer.previous and not replace:
        old, new = writer.previous.get("result", Equating).stamp, result.stamp
        changed = {
            "first side": old.digests["first"] != new.digests["first"],
            "second side": old.digests["second"] != new.digests["second"],
            "common objects or independence": old.digests["design"] != new.digests["design"],
            "contract": old.contract.digest != new.contract.digest,
            "seed": old.seed != new.seed,
        }
        if differences := [what for what, differs in changed.items() if differs]:
            cause = f"It holds an equating that differs in its {', '.join(differences)}."
            raise InputError(cause, "Name another folder, or pass --replace.", writer.folder)
    writer.save({"inputs": inputs, "contract": contract, "result": result})
    for name, text in exports.items():
        writer.export(name, text)


def load_equating(folder: FolderPath) -> Equating:
    """The result that `cjlink equate --out` stored."""
    return load(folder, KIND).get("result", Equating)


def verify_equating(folder: FolderPath) -> list[str]:
    """Equate the stored inputs again, under the stored contract, and list what differs."""
    stored = load(folder, KIND)
    again = run_equating(stored.get("inputs", Inputs), stored.get("contract", Contract), Workers())
    return list(_differences(plain(stored.get("result", Equating)), plain(again), "result"))


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    """The first in each table or list. Wording and library versions may change."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            if key not in ("software", "text") or isinstance(old[key], float):
                yield from _differences(old[key], new[key], f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            if found := list(_differences(*pair, f"{path}[{at}]")):
                yield from found
                break
    elif old != new and not _close(old, new):
        yield f"{path} is stored as {old!s:.60}, and a refit gives {new!s:.60}."


def _close(old: Any, new: Any) -> bool:
    numbers = isinstance(old, float) and isinstance(new, float)
    return numbers and math.isclose(old, new, rel_tol=REFIT_TOLERANCE, abs_tol=REFIT_TOLERANCE)
