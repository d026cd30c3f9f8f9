"""Two fits or banks → a stamped equating."""

import math
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, evolve

from cjlink.errors import InputError, some
from cjlink.evidence import Source
from cjlink.kernel.contract import Contract, ContractSource
from cjlink.kernel.digests import digest
from cjlink.kernel.dispatch import dispatch, plugin_for, stamp
from cjlink.kernel.registry import registry
from cjlink.model import EquatingProblem, Note, Side, Workers
from cjlink.model.stamp import DEFAULT_SEED
from cjlink.workflows.equate.anchors import SIDES
from cjlink.workflows.equate.arguments import UsualNumber, UsualText, given
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.bank_file import read_bank
from cjlink.workflows.equate.calibration import BtlFit, calibrate
from cjlink.workflows.equate.common_objects import matched, read_object_pairs
from cjlink.workflows.equate.inputs import Inputs, SideInput
from cjlink.workflows.equate.keys import EquatingKeys
from cjlink.workflows.equate.locations import Prepared, prepared, reference_note
from cjlink.workflows.equate.overlap import overlap
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.folders import load_contract
from cjlink.workflows.interface import Extent, Request
from cjlink.workflows.reanalysis import refuse_estimators

_ALPHA, _HOLM, _MEAN = UsualNumber(0.05), UsualText("holm"), UsualText("mean")


def btl_equate(
    fit1: BtlFit | Bank | Source,
    fit2: BtlFit | Bank | Source,
    *,
    alpha: float = _ALPHA,
    p_adjust: str = _HOLM,
    independent: bool | None = None,
    shift: str = _MEAN,
    resampling: str | None = None,
    purify: bool | None = None,
    method: str | None = None,
    objects: Mapping[Any, Any] | Source | None = None,
    only_listed: bool = False,
    contract: ContractSource = None,
    seed: int = DEFAULT_SEED,
) -> Equating:
    """Put `fit2` on the scale of `fit1`, and test their common objects for drift.

    An argument that is given amends the contract. One that is left out takes the contract's value.

    Parameters
    ----------
    fit1 : BtlFit, Bank, path or pandas.DataFrame
        The side whose scale is kept. A path or a table is taken as a bank.
    fit2 : BtlFit, Bank, path or pandas.DataFrame
        The side that is moved onto that scale.
    alpha : float, default 0.05
        The significance level of the adjusted drift tests.
    p_adjust : str, default "holm"
        The adjustment for multiple tests: "holm", "hochberg", "hommel", "bonferroni", "BH", "BY",
        "fdr" or "none".
    independent : bool, optional
        Whether the sides share no judges and no comparisons. Two fits are tested only once this is
        stated, while a bank is otherwise taken to be independent. Sides that are found to share
        data are treated as dependent, whatever is stated.
    shift : {"mean", "none"}, default "mean"
        Whether to estimate the shift, or to take both sides as anchored alike.
    resampling : {"auto", "none", "jackknife", "bootstrap"}, optional
        How to resample the judges. "auto" takes a jackknife where the clustered covariance fails.
    purify : bool, optional
        Whether to drop the worst drifter from the link and repeat, keeping a majority.
    method : str, optional
        The equating plugin, as `id@version`.
    objects : mapping, path or pandas.DataFrame, optional
        The second side's ID for each of the first side's, where they differ. A table has the
        columns `first` and `second`.
    only_listed : bool, default False
        Whether only the pairs in `objects` are common, and not equal IDs too.
    contract : str, path or Contract, optional
        A shipped `id@version`, a YAML file or a loaded contract. Without it, the fits' own contract
        is used, or the default one for two banks.
    seed : int, optional
        The seed of a bootstrap. The default is fixed.

    Returns
    -------
    Equating
        The shift, the drift tests and the equated bank.

    Raises
    ------
    InputError
        If the sides have no estimated object in common, have IDs that match ambiguously, or are
        scored on different scales.
    PluginError
        If the plugin fails or returns malformed numbers.

    Examples
    --------
    >>> result = btl_equate(btl("2023.csv"), btl("2024.csv"), independent=True)
    >>> result.shift, result.drifting
    """
    if not (independent is None or isinstance(independent, bool | np.bool_)):
        raise InputError(f"independent is {independent!r}.", "Give True, False or None.")
    first, second = _fit_or_bank(fit1), _fit_or_bank(fit2)
    tests = given("equating.method", alpha=alpha, p_adjust=p_adjust, shift=shift)
    extras = given("equating.method", plugin=method, resampling=resampling, purify=purify)
    amended = _contract_of(first, second, contract).amended(tests | extras)
    tables = [side.objects if isinstance(side, BtlFit) else side.table for side in (first, second)]
    known = list(tables[0]["object"]), list(tables[1]["object"])
    listed = {} if objects is None else read_object_pairs(objects, known)
    stated = None if independent is None else bool(independent)
    return compare((first, second), matched(known, listed, only_listed), stated, amended, seed)


def _fit_or_bank(side: BtlFit | Bank | Source) -> BtlFit | Bank:
    if isinstance(side, BtlFit | Bank):
        return side
    return read_bank(side) if isinstance(side, str | PathLike) else Bank(side)


def _contract_of(first: BtlFit | Bank, second: BtlFit | Bank, named: ContractSource) -> Contract:
    """A fit that departed from the contract makes the equating a deviation too."""
    used = [side.contract for side in (first, second) if isinstance(side, BtlFit)]
    if named is None and used:
        named = min(used, key=lambda contract: contract.status == "frozen")
    contract = load_contract(named)
    sections = [other.values["equating"]["fit"] for other in used]
    departures = [fit for fit in sections if fit != contract.values["equating"]["fit"]]
    if departures and contract.status != "deviation":
        return contract.amended({"equating.fit": departures[0]})
    return contract


def compare(
    given_sides: tuple[BtlFit | Bank, BtlFit | Bank],
    pairs: dict[str, str],
    independent: bool | None,
    contract: Contract,
    seed: int,
    *,
    names: tuple[str, ...] = SIDES,
    workers: Workers | None = None,
) -> Equating:
    """Dispatch to the contract's equater. Only the command brings `workers`."""
    plugin, settings = plugin_for(contract, "equating.method")
    shifted = getattr(settings, "shift", None) != "none"
    first, second = (prepared(*each, shifted) for each in zip(given_sides, names, strict=True))
    _refuse_other_scales(*given_sides)
    common = _common(first.side, second.side, pairs)
    settled, dependence = _independence(first, second, independent, contract)
    problem = EquatingProblem(
        sides=(first.side, second.side),
        common=(common[0], common[1]),
        independent=settled,
        from_command=workers is not None,
        seed=seed,
        workers=workers or Workers(),
    )
    found, moved = dispatch(plugin, "equate", problem, settings)
    if any(one != other for one, other in pairs.items()):
        found.table.insert(1, "object_2", found.table["object"].map(pairs).astype(object))
    notes = [*dependence]
    for name, side in zip(("First", "Second"), given_sides, strict=True):
        if isinstance(side, BtlFit):
            notes += [evolve(note, text=f"{name} side: {note.text}") for note in side.messages]
        elif shifted and side.reference_item is not None:
            notes.append(Note("reference_item", f"{name} side: {reference_note(side)}", True))
    if {side.firth for side in given_sides if isinstance(side, BtlFit)} == {True, False}:
        text = (
            "Only one side has Firth's penalty, which narrows a sparse side's spread. To fit both "
            "alike, use --set equating.fit.firth=true."
        )
        notes.append(Note("firth_on_one_side", text))
    found = evolve(found, messages=(*notes, *found.messages))
    equated = Bank(
        pd.DataFrame({"object": list(moved.objects), "location": moved.location, "se": moved.se}),
        covariance=moved.covariance,
        df=moved.df if math.isfinite(moved.df) else None,
        m=second.summary.m if second.summary.m > 1 else None,
        sources=first.sources | second.sources,
    )
    design = digest({"objects": pairs, "independent": independent})
    digests = {"first": first.digest, "second": second.digest, "design": design}
    return Equating(
        **asdict(found, recurse=False),
        equated=equated,
        independent=settled,
        sides=(first.summary, second.summary),
        stamp=stamp(contract, plugin, digests, seed),
        contract=contract,
    )


def _refuse_other_scales(first: BtlFit | Bank, second: BtlFit | Bank) -> None:
    if (first.m or 1) != (second.m or 1):
        if None in (first.m, second.m):
            m = first.m or second.m
            cause = f"One side is graded from 0 to {m}, and the bank does not give its score steps."
            raise InputError(cause, f"If it used the same scale, give --m {m} (m={m}).")
        cause = f"The sides are scored on different scales: 0 to {first.m}, and 0 to {second.m}."
        raise InputError(cause, "Recode the responses to one scale.")
    graded = [side for side in (first, second) if isinstance(side, BtlFit) and side.m > 1]
    if len({fit.threshold_structure for fit in graded}) > 1:
        cause = "The two graded fits have different threshold structures."
        raise InputError(cause, "Fit both with the same `thresholds`.")


def _common(first: Side, second: Side, pairs: dict[str, str]) -> np.ndarray:
    """The positions on each side, in the first one's order."""
    place = {name: at for at, name in enumerate(second.objects)}
    partners = [place.get(pairs.get(name, "")) for name in first.objects]
    if not (found := [(at, other) for at, other in enumerate(partners) if other is not None]):
        cause = (
            f"The sides have no estimated object in common: the first has {some(first.objects, 3)}"
            f", and the second {some(second.objects, 3)}."
        )
        raise InputError(cause, "If their IDs differ, pair them with --objects (objects=).")
    return np.array(found, np.intp).T


def _independence(
    first: Prepared, second: Prepared, stated: bool | None, contract: Contract
) -> tuple[bool | None, tuple[Note, ...]]:
    if stated is False:
        return False, ()
    if first.sources & second.sources:
        text = (
            "The two sides rest on the same data, so they are treated as dependent: an equated "
            "bank is not independent of either calibration that made it, nor a fit of itself."
        )
        return False, (Note("shared_source", text, warning=True),)
    if isinstance(first.given, BtlFit) and isinstance(second.given, BtlFit):
        rules = contract.typed(EquatingKeys).equating.overlap
        if sign := overlap(first.given, second.given, rules):
            text = f"The two sides share judgements, so they are treated as dependent: {sign}."
            return False, (Note("shared_judgements", text, warning=True),)
    elif stated is None:
        text = "A bank is taken to be independent. If it is not, pass --no-independent."
        return True, (Note("bank_taken_as_independent", text),)
    return stated, ()


def run_equating(inputs: Inputs, contract: Contract, workers: Workers) -> Equating:
    first, second = (_calibrated(side, contract) for side in inputs.sides)
    names = tuple(side.name for side in inputs.sides)
    design = inputs.pairs, inputs.independent, contract, inputs.seed
    result = compare((first, second), *design, names=names, workers=workers)
    one, other = (
        evolve(summary, unselected_rows=side.unselected_rows, reading=side.reading)
        for summary, side in zip(result.sides, inputs.sides, strict=True)
    )
    return evolve(result, sides=(one, other), inputs=inputs)


def _calibrated(side: SideInput, contract: Contract) -> BtlFit | Bank:
    if side.bank is not None:
        return side.bank
    assert side.evidence is not None
    try:
        return calibrate(side.evidence, side.anchors, contract, side.cluster, side.order)
    except InputError as error:
        raise InputError(error.cause, error.mend, error.file or side.name, error.row) from None


def rebuilt_equating(result: Equating, request: Request, workers: Workers) -> Equating:
    refuse_estimators(request)
    inputs = _inputs_of(result)
    inputs = inputs if request.seed is None else evolve(inputs, seed=request.seed)
    return run_equating(inputs, request.contract, workers)


def refitted_equating(result: Equating, extent: Extent, workers: Workers) -> Equating:
    """All of it or, without the equater, the two sides alone."""
    inputs, fitted_by = _inputs_of(result), {x.stamp.plugin for x in result.sides if x.stamp}
    if not fitted_by <= registry().plugins.keys():
        return result
    if result.stamp.plugin in registry().plugins:
        return run_equating(inputs, result.contract, workers)
    one, other = (
        evolve(
            summary, objects=prepared(_calibrated(side, result.contract), side.name).summary.objects
        )
        for summary, side in zip(result.sides, inputs.sides, strict=True)
    )
    return evolve(result, sides=(one, other))


def _inputs_of(result: Equating) -> Inputs:
    if result.inputs is None:
        cause = "This equating was made from fits, and does not hold the judgements behind them."
        raise InputError(cause, "Call btl and btl_equate again, or use `cjlink equate --out`.")
    return result.inputs
