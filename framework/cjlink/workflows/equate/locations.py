"""A fit or a bank, as an equater sees it."""

import math

import numpy as np
from attrs import frozen

from cjlink.kernel.digests import digest, digest_arrays, digest_texts
from cjlink.model import Floats, Side
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.calibration import BtlFit
from cjlink.workflows.equate.result import SideSummary
from cjlink.workflows.reading import soft_judgements


@frozen(eq=False)
class Prepared:
    given: BtlFit | Bank
    side: Side
    summary: SideSummary
    digest: str
    sources: frozenset[str]
    """Digests of everything that its errors come from."""


def prepared(fit: BtlFit | Bank, name: str, shifted: bool = True) -> Prepared:
    """`shifted` says that the origin is to be estimated, and not taken as shared."""
    if isinstance(fit, Bank):
        return _of_bank(fit, name, shifted)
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
    identity = digest([fit.stamp.digests, fit.contract.content["equating"]["fit"]])
    return Prepared(fit, side, summary, identity, frozenset({fit.source}))


def reference_note(bank: Bank) -> str:
    errors = "Its covariance is taken about the mean of all its objects."
    if bank.covariance is None:
        errors = "The other SEs are those of differences from it, and are not used."
    return (
        f"{bank.reference_item!r} alone has an SE of 0, so it is taken as the reference "
        f"item of a fit, and not as an exact anchor. {errors}"
    )


def _about_the_mean(covariance: Floats | None, size: int) -> tuple[Floats, Floats | None]:
    """SEs and covariance of the locations about their mean. Marginal SEs cannot give them."""
    if covariance is None:
        return np.full(size, np.nan), None
    centred = covariance - covariance.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return np.sqrt(np.maximum(centred.diagonal(), 0)), centred


def _of_bank(bank: Bank, name: str, shifted: bool) -> Prepared:
    objects, se = list(bank.table["object"]), bank.table["se"].to_numpy()
    location = bank.table["location"].to_numpy()
    covariance = None if bank.covariance is None else bank.covariance.to_numpy()
    if shifted and bank.reference_item is not None:
        se, covariance = _about_the_mean(covariance, len(se))
    exact = bool((se == 0).all())
    side = Side(
        objects=tuple(objects),
        location=location,
        se=se,
        covariance=np.zeros((len(se),) * 2) if exact and covariance is None else covariance,
        df=bank.df or math.inf,
        fixed=se == 0,
        conditional=bank.conditional,
    )
    summary = SideSummary(name=name, kind="bank", objects=bank.table, m=bank.m or 1, left_out={})
    order = np.argsort(bank.table["object"].to_numpy())
    own = digest([digest_texts(sorted(objects)), digest_arrays(location[order])])
    errors = [se] if covariance is None else [se, covariance]
    errors_digest = digest_arrays(*(np.nan_to_num(part, nan=-1) for part in errors))
    identity = digest([own, errors_digest, bank.df, bank.m, bank.conditional, bank.sources])
    # Exact locations have no errors to share.
    sources = frozenset(bank.sources if exact else [*bank.sources, own])
    return Prepared(bank, side, summary, identity, sources)
