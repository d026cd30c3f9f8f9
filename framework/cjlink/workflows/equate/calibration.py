"""`btl`: one side's judgements → a stamped maximum-likelihood fit."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from cjlink.errors import InputError, some
from cjlink.evidence import Source, read_judgements, unknown_id
from cjlink.kernel.contract import Contract, ContractSource
from cjlink.kernel.digests import digest, digest_arrays, digest_evidence, digest_texts
from cjlink.kernel.dispatch import dispatch, plugin_for, stamp
from cjlink.model import Calibration, CalibrationProblem, Note, Panel, limits
from cjlink.model.calibrator import ScoredRows, counted_clusters
from cjlink.model.evidence import Evidence, ReadingRecord
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.anchors import read_anchors
from cjlink.workflows.equate.arguments import UsualText, given
from cjlink.workflows.equate.inputs import Order
from cjlink.workflows.folders import load_contract

Anchors: TypeAlias = "Mapping[Any, float] | pd.Series[Any] | Source"
_AUTO, _DROP, _FREE = map(UsualText, ("auto", "drop", "free"))
_SHARES = 2**28


@frozen(eq=False, repr=False, kw_only=True)
class BtlFit:
    """A calibration of one set of judgements. What is withheld is NaN, or None.

    Attributes
    ----------
    objects : pandas.DataFrame
        The columns `object`, `location`, `se` and `extreme`. An extreme object always won or always
        lost, so its location is no estimate. A fit with Firth's penalty has none.
    covariance : pandas.DataFrame or None
        The covariance of the estimated objects, labelled by object.
    df : float
        The degrees of freedom of the covariance.
    m : int
        The number of score steps, which is 1 for wins and losses.
    thresholds : pandas.DataFrame or None
        For graded responses, each threshold `tau` with its `se`.
    threshold_structure : str
        The structure under which the thresholds were fitted.
    loglik : float
        The log likelihood at the estimates.
    firth : bool
        Whether the likelihood had Firth's penalty, which `loglik` leaves out.
    side_bias, side_bias_se : float
        The advantage of being shown first, in logits, and its standard error. NaN if not fitted.
    n_comparisons : int
        The number of comparisons that were used.
    left_out : dict
        The number of comparisons that were left out, by reason.
    anchors : dict
        The locations that were held fixed, by object.
    messages : tuple of Note
        The notes and warnings of the fit, each with its code.
    panel : Panel or None
        What is needed to resample the judges, if the errors were clustered.
    rows : pandas.DataFrame
        The judgements as they were read.
    reading : ReadingRecord
        The input's rows that were left out in reading, by reason, and the filters that chose them.
    problem : CalibrationProblem
        What the plugin was given.
    source : str
        A digest of who beat whom, by which a bank knows the data that it came from.
    contract : Contract
        The contract that was followed, with any amendments.
    stamp : Stamp
        The contract, plugin, input digests and software behind the result.
    """

    objects: pd.DataFrame
    covariance: pd.DataFrame | None
    df: float
    m: int
    thresholds: pd.DataFrame | None
    threshold_structure: str
    loglik: float
    firth: bool
    side_bias: float
    side_bias_se: float
    n_comparisons: int
    left_out: dict[str, int]
    anchors: dict[str, float]
    messages: tuple[Note, ...]
    panel: Panel | None
    rows: pd.DataFrame
    reading: ReadingRecord
    problem: CalibrationProblem
    source: str
    contract: Contract
    stamp: Stamp

    @property
    def clustered(self) -> bool:
        """Whether the standard errors are clustered by judge."""
        return self.panel is not None

    @property
    def n_judges(self) -> int | None:
        """The number of judges, or None if the errors are not clustered."""
        return None if self.panel is None else len(self.panel.judges)

    @property
    def notes(self) -> list[str]:
        """The text of each of the `messages`."""
        return [note.text for note in self.messages]

    def __repr__(self) -> str:
        judges = (
            f" by {counted_clusters(self.n_judges, self.problem.cluster)}" if self.n_judges else ""
        )
        firth = ", Firth's penalty" * self.firth
        withheld = ", SEs withheld" if math.isnan(self.df) else ""
        sizes = f"{len(self.objects):,} objects, {self.n_comparisons:,} comparisons"
        return f"<BtlFit: {sizes}{judges}{firth}{withheld}; {self.stamp.contract}>"


def btl(
    rows: Source | Evidence,
    *,
    cluster: str | None = _AUTO,
    ties: str = _DROP,
    anchors: "Anchors | None" = None,
    thresholds: str = _FREE,
    contract: ContractSource = None,
    **reading: Any,
) -> BtlFit:
    """Fit the Bradley–Terry–Luce model to binary or graded comparisons, by maximum likelihood.

    Under the default contract, separated data gets Firth's penalty and ordered rows a side bias.
    An argument that is given amends the contract. One that is left out takes the contract's value.

    Parameters
    ----------
    rows : path, pandas.DataFrame or Evidence
        The judgements, in any layout that `read_judgements` knows.
    cluster : str or None, default "auto"
        How to cluster the standard errors. "auto" uses the judge column, if there is one, and
        "none" or None takes the comparisons as independent. Any other text is the heading of the
        column that names the judges.
    ties : {"drop", "half"}, default "drop"
        Whether a tie is left out, or counts as half a win for each object.
    anchors : mapping, pandas.Series, path or pandas.DataFrame, optional
        Objects to hold fixed, with their locations in logits.
    thresholds : {"free", "pc"}, default "free"
        The structure of the thresholds between graded responses.
    contract : str, path or Contract, optional
        A shipped `id@version`, a YAML file or a loaded contract. Without it, the default contract
        is used.
    **reading
        Keywords for `read_judgements`, such as `columns`, `outcomes`, `where` and `exclude_judges`.
        `ordered` says whether the columns give the order of presentation.

    Returns
    -------
    BtlFit
        The locations, with their standard errors and covariance.

    Raises
    ------
    InputError
        If the judgements cannot be read or fitted, or an anchor is not among their objects.
    PluginError
        If the plugin fails or returns malformed numbers.

    Examples
    --------
    >>> fit = btl("2023.csv", ties="half")
    >>> fit.objects[["object", "location", "se"]]
    """
    column, setting = clustering("none" if cluster is None else cluster)
    overrides = given("equating.fit", cluster=setting, ties=ties, thresholds=thresholds)
    amended = load_contract(contract, overrides)
    reading["columns"] = {**(reading.get("columns") or {}), **column}
    evidence = _read(rows, reading, _reads_order(amended))
    fixed = {} if anchors is None else read_anchors(anchors)
    order: Order = "stated" if reading.get("ordered") else "unknown"
    return calibrate(evidence, fixed, amended, column.get("judge", ""), order)


def _read(rows: Source | Evidence, reading: dict[str, Any], with_order: bool) -> Evidence:
    if isinstance(rows, Evidence) or reading.get("ordered") is not None:
        return read_judgements(rows, **reading)
    if with_order:
        # Columns that were sorted by outcome hold no order. Any other fault is met again below.
        with suppress(InputError):
            return read_judgements(rows, **reading)
    unordered: dict[str, Any] = reading | {"ordered": False}
    return read_judgements(rows, **unordered)


def clustering(cluster: str | None) -> tuple[dict[str, str], str | None]:
    """The judge column that `cluster` names, if any, and the contract's setting."""
    if cluster in (None, "auto", "none"):
        return {}, cluster
    return {"judge": str(cluster)}, "auto"


def calibrate(
    evidence: Evidence,
    anchors: dict[str, float],
    contract: Contract,
    cluster: str = "",
    order: Order = "unknown",
) -> BtlFit:
    """Dispatch to the contract's calibrator. With `order` unknown, each row says if it has one."""
    plugin, settings = plugin_for(contract, "equating.fit")
    ordered = (evidence.rows["ordered"] | (order != "unknown")) & _reads_order(contract)
    problem = _problem(evidence, ordered, anchors)
    problem = evolve(problem, cluster=cluster, order_stated=order == "stated")
    found: Calibration = dispatch(plugin, "fit", problem, settings)
    names = pd.Index(problem.objects, dtype=object, name="object")
    objects = pd.DataFrame(
        {"object": names, "location": found.location, "se": found.se, "extreme": found.extreme}
    )
    estimated, covariance = names[found.estimated], None
    if found.covariance is not None:
        covariance = pd.DataFrame(found.covariance, estimated, estimated.rename(None), copy=False)
    thresholds = pd.DataFrame({"tau": found.thresholds, "se": found.threshold_se})
    skipped = int(evidence.rows["count"].sum()) - problem.rows.total
    digests = {"evidence": digest_evidence(evidence), "anchors": digest(anchors)}
    if (shown := problem.rows[problem.rows.ordered]).total:
        columns = shown.a, shown.b, shown.score, shown.count, shown.judge
        digests["order"] = digest([digest_arrays(*columns), problem.order_stated])
    return BtlFit(
        objects=objects[found.estimated | found.extreme].reset_index(drop=True),
        covariance=covariance,
        df=float(found.df),
        m=problem.m,
        thresholds=thresholds if problem.m > 1 else None,
        threshold_structure=found.threshold_structure,
        loglik=found.loglik,
        firth=found.firth,
        side_bias=found.side_bias,
        side_bias_se=found.side_bias_se,
        n_comparisons=problem.rows.total - sum(found.left_out.values()),
        left_out={why: n for why, n in ({"skipped": skipped} | found.left_out).items() if n},
        anchors=anchors,
        messages=found.messages,
        panel=found.panel,
        rows=evidence.rows,
        reading=evidence.reading,
        problem=problem,
        source=_source(problem),
        contract=contract,
        stamp=stamp(contract, plugin, digests),
    )


def _reads_order(contract: Contract) -> bool:
    return bool(getattr(plugin_for(contract, "equating.fit")[1], "side_bias", False))


def _problem(
    evidence: Evidence, ordered: "pd.Series[bool]", anchors: dict[str, float]
) -> CalibrationProblem:
    ids = evidence.items["item_id"]
    if repeated := list(ids[ids.duplicated()].unique()):
        mend = "Give each object an ID of its own, or take one set with --first-where."
        raise InputError(f"More than one set has the ID {some(repeated)}.", mend)
    rows = evidence.rows.assign(ordered=ordered)
    rows = _soft_as_shares(rows[rows["outcome"] != "skipped"])
    graded = rows["outcome"] == "graded"
    if graded.any() and not graded.all():
        raise InputError("Graded responses are mixed with wins.", "Fit each kind apart.")
    codes, objects = pd.factorize(np.r_[rows["A_item"], rows["B_item"]], sort=True)
    limits.refuse_past(limits.ITEMS_IN_ONE_FIT, len(objects), "objects", "Fit fewer at once.")
    for name in sorted(anchors.keys() - set(objects)):
        raise unknown_id(name, objects, "the judgements", what="anchor")
    judge, judges = pd.factorize(rows["judge"].to_numpy(), sort=True)
    a, b = codes.reshape(2, -1)
    score, count = rows["y_A"].to_numpy(), rows["count"].to_numpy(float)
    shown = rows["ordered"].to_numpy(bool)
    return CalibrationProblem(
        objects=tuple(objects),
        judges=tuple(judges),
        # Sorted, so that the order of a file cannot reach the last bit of a sum.
        rows=ScoredRows(a, b, score, count, judge, shown)[
            np.lexsort((shown, count, judge, score, b, a))
        ],
        m=int(score.max(initial=1)),
        anchors=np.array([anchors.get(name, np.nan) for name in objects], float),
    )


def _soft_as_shares(rows: pd.DataFrame) -> pd.DataFrame:
    """A soft outcome becomes a win and a loss, which share its count."""
    if (soft := rows[rows["outcome"] == "soft"]).empty:
        return rows
    # Binary fractions add up exactly, so the counts of judgements stay whole.
    share = np.clip(np.round(soft["y_A"] * _SHARES), 1, _SHARES - 1) / _SHARES
    won = soft.assign(y_A=1.0, count=soft["count"] * share)
    lost = soft.assign(y_A=0.0, count=soft["count"] * (1 - share))
    return pd.concat([rows[rows["outcome"] != "soft"], won, lost])


def _source(problem: CalibrationProblem) -> str:
    """The same for any layout of the same outcomes, with or without judges and ties."""
    rows = problem.rows[problem.rows.score % 1 == 0]
    swap = rows.a > rows.b
    pair = np.minimum(rows.a, rows.b) * len(problem.objects) + np.maximum(rows.a, rows.b)
    score = np.where(swap, problem.m - rows.score, rows.score)
    outcomes, which = np.unique(pair * (problem.m + 1) + score, return_inverse=True)
    counts = np.bincount(which, rows.count)
    return digest([digest_texts(list(problem.objects)), digest_arrays(outcomes, counts)])
