"""Fits and banks as an equater sees them: their locations, their errors, and their dependence."""

import math

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from cjlink.evidence.identity import DERIVED
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest, digest_arrays, digest_texts
from cjlink.kernel.dispatch import ask, dispatch, plugin_for
from cjlink.kernel.registry import registry
from cjlink.kernel.run import run
from cjlink.model import CalibratedSide, Floats, Note, Overlap, OverlapProblem, Side
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.calibration import BtlFit
from cjlink.workflows.equate.keys import METHOD, OVERLAP
from cjlink.workflows.equate.objects import SIDES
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


def prepared(given: BtlFit | Bank, name: str, contract: Contract) -> Prepared:
    if isinstance(given, Bank):
        return _of_bank(given, name, contract)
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
        own_variance=fit.own_variance,
        effects=fit.effects,
        prior_variance=prior_variance_in(estimated),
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
        clusters=fit.clusters,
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


def prior_variance_in(objects: pd.DataFrame) -> Floats | None:
    """That of some of a side's objects, if it was fitted with a prior."""
    return objects["prior_variance"].to_numpy(float) if "prior_variance" in objects else None


def _of_bank(bank: Bank, name: str, contract: Contract) -> Prepared:
    objects = list(bank.table["object"])
    se = bank.table["se"].to_numpy()
    side = Side(
        objects=tuple(objects),
        location=bank.table["location"].to_numpy(),
        se=se,
        covariance=None if bank.covariance is None else bank.covariance.to_numpy(),
        df=math.inf if bank.df is None else bank.df,
        fixed=se == 0,
        conditional=bank.conditional,
        is_bank=True,
        file="" if name in SIDES else name,
    )
    _, settings = plugin_for(contract, METHOD)
    shares_an_origin = getattr(settings, "shift", None) == "none"
    notes = []
    if bank.reference_item is not None and not shares_an_origin:
        side = _about_the_mean(side, contract)
        notes.append(_reference_note(bank))

    by_id = np.argsort(bank.table["object"].to_numpy())
    of_locations = digest([digest_texts(sorted(objects)), digest_arrays(side.location[by_id])])
    errors = [side.se] if side.covariance is None else [side.se, side.covariance]
    of_errors = digest_arrays(*(np.nan_to_num(part, nan=-1) for part in errors))

    exact = bool(side.fixed.all())
    if exact and side.covariance is None:
        side = evolve(side, covariance=np.zeros((len(objects), len(objects))))
    return Prepared(
        given=bank,
        side=side,
        summary=SideSummary(name=name, kind="bank", objects=bank.table, m=bank.m or 1, left_out={}),
        notes=tuple(notes),
        digest=digest([of_locations, of_errors, bank.df, bank.m, bank.conditional, bank.sources]),
        # Exact locations have no errors to share.
        sources=frozenset(bank.sources if exact else [*bank.sources, of_locations]),
    )


def _about_the_mean(side: Side, contract: Contract) -> Side:
    """By the contract's equater or, if it has no rule of its own, by the plugin for banks."""
    moved: Side | None = ask(contract, METHOD, "about_the_mean", side)
    if moved is None:
        plugin = registry().find(registry().in_role("banks"), "equater")
        moved = dispatch(plugin, "about_the_mean", side, plugin.Settings())
    return moved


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
