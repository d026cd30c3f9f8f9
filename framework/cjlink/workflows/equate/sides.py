"""Fits and banks as an equater sees them: their locations, their errors, and their dependence."""

import math

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.evidence.identity import DERIVED
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest, digest_arrays, digest_texts
from cjlink.kernel.run import run
from cjlink.model import CalibratedSide, Floats, Note, Overlap, OverlapProblem, Side
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.calibration import BtlFit
from cjlink.workflows.equate.keys import OVERLAP
from cjlink.workflows.equate.result import SideSummary
from cjlink.workflows.reading import soft_judgements

SHARED_SOURCE = "shared_source"
_JUDGEMENT = ["judge", "A_item", "B_item", "y_A"]


@frozen(eq=False, kw_only=True)
class Prepared:
    """A fit or a bank, with all that an equating takes from it."""

    given: BtlFit | Bank
    side: Side
    summary: SideSummary
    notes: tuple[Note, ...]
    digest: str
    sources: frozenset[str]
    """Digests of everything that its errors come from."""


def prepared(given: BtlFit | Bank, name: str, shifted: bool) -> Prepared:
    """`shifted` says that the origin is to be estimated, and not taken as shared."""
    if isinstance(given, Bank):
        return _of_bank(given, name, shifted)
    return _of_fit(given, name)


def _of_fit(fit: BtlFit, name: str) -> Prepared:
    estimated = fit.objects[~fit.objects["extreme"]]
    side = Side(
        objects=tuple(estimated["object"]),
        location=estimated["location"].to_numpy(),
        se=estimated["se"].to_numpy(),
        covariance=None if fit.covariance is None else fit.covariance.to_numpy(),
        df=fit.df,
        fixed=estimated["object"].isin(fit.anchors).to_numpy(),
        arbitrary_origin=not fit.anchors,
        panel=fit.panel,
    )
    summary = SideSummary(
        name=name,
        kind="fit",
        objects=fit.objects,
        m=fit.m,
        n_judges=fit.n_judges,
        n_comparisons=fit.n_comparisons,
        left_out=fit.left_out,
        stamp=fit.stamp,
        reading=fit.reading,
        soft_judgements=soft_judgements(fit.rows),
        cluster=fit.problem.cluster,
        firth=fit.firth,
        side_bias=fit.side_bias,
        side_bias_se=fit.side_bias_se,
    )
    return Prepared(
        given=fit,
        side=side,
        summary=summary,
        notes=fit.messages,
        digest=digest([fit.stamp.digests, fit.contract.content["equating"]["fit"]]),
        sources=frozenset({fit.source}),
    )


def _of_bank(bank: Bank, name: str, shifted: bool) -> Prepared:
    objects = list(bank.table["object"])
    location = bank.table["location"].to_numpy()
    se = bank.table["se"].to_numpy()
    covariance = None if bank.covariance is None else bank.covariance.to_numpy()
    notes = []
    if shifted and bank.reference_item is not None:
        se, covariance = _about_the_mean(covariance, len(objects))
        notes.append(_reference_note(bank))

    by_id = np.argsort(bank.table["object"].to_numpy())
    of_locations = digest([digest_texts(sorted(objects)), digest_arrays(location[by_id])])
    errors = [se] if covariance is None else [se, covariance]
    of_errors = digest_arrays(*(np.nan_to_num(part, nan=-1) for part in errors))

    exact = bool((se == 0).all())
    if exact and covariance is None:
        covariance = np.zeros((len(objects), len(objects)))
    side = Side(
        objects=tuple(objects),
        location=location,
        se=se,
        covariance=covariance,
        df=math.inf if bank.df is None else bank.df,
        fixed=se == 0,
        conditional=bank.conditional,
    )
    return Prepared(
        given=bank,
        side=side,
        summary=SideSummary(name=name, kind="bank", objects=bank.table, m=bank.m or 1, left_out={}),
        notes=tuple(notes),
        digest=digest([of_locations, of_errors, bank.df, bank.m, bank.conditional, bank.sources]),
        # Exact locations have no errors to share.
        sources=frozenset(bank.sources if exact else [*bank.sources, of_locations]),
    )


def _about_the_mean(covariance: Floats | None, size: int) -> tuple[Floats, Floats | None]:
    """SEs and covariance of the locations about their mean. Marginal SEs cannot give them."""
    if covariance is None:
        return np.full(size, np.nan), None
    centred = covariance - covariance.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return np.sqrt(np.maximum(centred.diagonal(), 0)), centred


def _reference_note(bank: Bank) -> Note:
    if bank.covariance is None:
        errors = "The other SEs are those of differences from it, and are not used."
    else:
        errors = "Its covariance is taken about the mean of all its objects."
    text = (
        f"{bank.reference_item!r} alone has an SE of 0, so it is taken as the reference "
        f"item of a fit, and not as an exact anchor. {errors}"
    )
    return Note("reference_item", text, warning=True)


@frozen
class Dependence:
    """Whether the sides' errors are treated as independent, or None if that is left open."""

    independent: bool | None
    notes: tuple[Note, ...] = ()
    overlap_stamp: Stamp | None = None
    """That of the check for shared judgements, if one was made."""


def dependence_of(
    first: Prepared, second: Prepared, stated: bool | None, contract: Contract
) -> Dependence:
    """What was `stated` holds, unless the sides are found to share data."""
    if stated is False:
        return Dependence(False)
    if first.sources & second.sources:
        text = (
            "The two sides rest on the same data, so they are treated as dependent: an equated "
            "bank is not independent of either calibration that made it, nor a fit of itself."
        )
        return Dependence(False, (Note(SHARED_SOURCE, text, warning=True),))
    if isinstance(first.given, BtlFit) and isinstance(second.given, BtlFit):
        return _checked_for_overlap(first.given, second.given, stated, contract)
    if stated is None:
        text = "A bank is taken to be independent. If it is not, pass --no-independent."
        return Dependence(True, (Note("bank_taken_as_independent", text),))
    return Dependence(True)


def _checked_for_overlap(
    first: BtlFit, second: BtlFit, stated: bool | None, contract: Contract
) -> Dependence:
    shared_ids, agreeing_ids = _shared_ids(first.rows, second.rows)
    problem = OverlapProblem(
        sides=(_calibrated_side(first), _calibrated_side(second)),
        shared_ids=shared_ids,
        agreeing_ids=agreeing_ids,
    )
    check = run(contract, OVERLAP, problem, operation="check")
    overlap: Overlap = check.required()
    if not overlap.shared:
        return Dependence(stated, overlap_stamp=check.stamp)
    text = f"The two sides share judgements, so they are treated as dependent: {overlap.reason}."
    return Dependence(False, (Note("shared_judgements", text, warning=True),), check.stamp)


def _calibrated_side(fit: BtlFit) -> CalibratedSide:
    location = fit.objects.set_index("object")["location"].reindex(fit.problem.objects)
    return CalibratedSide(
        problem=fit.problem, location=location.to_numpy(), side_bias=fit.side_bias
    )


def _shared_ids(first: pd.DataFrame, second: pd.DataFrame) -> tuple[int, int]:
    """How many IDs both files gave, and how many of those name the same judgement in both."""
    ids = first["observation_id"].tolist()
    position_of = {name: at for at, name in enumerate(ids) if not name.startswith(DERIVED)}
    if not position_of:
        return 0, 0
    positions = np.array([position_of.get(name, -1) for name in second["observation_id"].tolist()])
    shared = positions >= 0
    in_first = first[_JUDGEMENT].take(positions[shared]).to_numpy()
    in_second = second.loc[shared, _JUDGEMENT].to_numpy()
    return int(shared.sum()), int((in_first == in_second).all(axis=1).sum())
