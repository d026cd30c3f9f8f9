"""Grade every set of a scale from whichever of its items have been graded."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.errors import CheckError, InputError, some
from cjlink.evidence import Source, read_labels
from cjlink.evidence.options import Values
from cjlink.evidence.reader import file_of
from cjlink.kernel.contract import Contract, Overrides
from cjlink.kernel.digests import digest_texts
from cjlink.kernel.dispatch import dispatch, stamp
from cjlink.model import Caveat, Cohort, Floats, SimulatedGrades, Workers
from cjlink.model.stamp import Stamp
from cjlink.model.workers import Jobs, one_blas_thread
from cjlink.report.terminal import as_text
from cjlink.store.folder import FolderPath
from cjlink.workflows.link.reference_rubric import CalibratedRubric
from cjlink.workflows.reported import Reported
from cjlink.workflows.rubric.fit import UPSIDE_DOWN, calibrate, encoding_cautions
from cjlink.workflows.rubric.grading import method_of
from cjlink.workflows.rubric.levels import Levels, checked_levels, level_numbers
from cjlink.workflows.rubric.sampling import picked_by_grade
from cjlink.workflows.rubric.scale_scores import (
    blind_to_labels,
    graded_units,
    placed_labels,
    unit_scores,
)
from cjlink.workflows.rubric.shares import share_table
from cjlink.workflows.rubric.transport import with_rubric_changes
from cjlink.workflows.scale.record import load_scale
from cjlink.workflows.scale.result import Scale
from cjlink.workflows.scale.tables import PartTables

if TYPE_CHECKING:
    from cjlink.report.sections import Report

_MOST_TRIED = 10  # Graded sets, to any one of which a set's link may be sound.
_MOST_SIMULATED = 2000  # Of a larger set, this many items are simulated, evenly spaced by score.


@frozen(eq=False, repr=False, kw_only=True)
class ScaleGrades(Reported):
    """The grades of a scale's items and sets, on one standard. Print it for its summary.

    Attributes
    ----------
    items : DataFrame
        Each judged item that shares a part with graded ones: its score `theta` in logits, its
        `grade`, its probability `p_<level>` of each level, and any `label` that it was given.
    shares : DataFrame
        For each set and level, `share` and `at_or_above`, with intervals in columns that end in
        `_lower` and `_upper`. `graded` counts the labels of that level, and `flags` says why the
        set's place on the scale is doubtful.
    rubrics : dict of CalibratedRubric
        For each part that was graded.
    graded_by : str
        `"item"`, or the heading of the nests if each label is that of a whole nest.
    confidence : float or None
        The level of the intervals.
    warnings : tuple of Caveat
        What to know before relying on the grades.
    scale : Scale
        The scale as it was given.
    contract : Contract
        The scale's, with any values that were changed for the grading.
    stamp : Stamp
        The plugin that graded, and the digests of its input.
    """

    items: pd.DataFrame
    shares: pd.DataFrame
    rubrics: dict[int, CalibratedRubric]
    graded_by: str
    confidence: float | None
    warnings: tuple[Caveat, ...]
    scale: Scale
    contract: Contract
    stamp: Stamp

    @property
    def cutpoints(self) -> pd.DataFrame:
        """The score at which each level begins, in each part, in logits."""
        table = pd.concat(x.cutpoints.assign(part=part) for part, x in self.rubrics.items())
        return table[table["method"] == self.stamp.plugin].reset_index(drop=True)

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        names = ("items", "shares", "cutpoints", "graded_by", "confidence", "warnings")
        return {name: getattr(self, name) for name in names} | {
            "levels": list(self.shares["level"].unique()),
            "agreement": [{"part": k, **x.agreement} for k, x in self.rubrics.items()],
            "method": self.stamp.plugin,
            "contract": self.stamp.contract,
            "provenance": self.stamp,
        }

    @property
    def item_columns(self) -> pd.DataFrame:
        return self.scale.item_columns

    def report(self) -> "Report":
        """The scale's page, with the grades at its head."""
        from cjlink.workflows.rubric.scale_page import graded_scale_report

        return graded_scale_report(self)

    def __str__(self) -> str:
        from cjlink.workflows.rubric.scale_summary import grade_summary

        return as_text(grade_summary(self))

    def __repr__(self) -> str:
        return f"<ScaleGrades: {len(self.items):,} items, by {self.stamp.plugin}>"


def grade_scale(
    scale: Scale | FolderPath,
    labels: Source,
    *,
    levels: Levels = None,
    label_column: str | None = None,
    missing: Values | None = None,
    overrides: Overrides = (),
    encoding: str | None = None,
    jobs: Jobs = 1,
) -> ScaleGrades:
    """Grade every set of a scale, on the standard of those of its items that have been graded.

    Parameters
    ----------
    scale : Scale or path
        If it was fitted with `by` or `covariate`, the scores are fitted again without them, so
        that the labels do not count twice.
    labels : path or DataFrame
        A table of item and label, for items of any of the sets. If the scale was fitted with
        `nested`, it may name the nests in place of the items.
    levels : sequence or str, optional
        The levels, lowest first. Labels that are numbers need none.
    label_column : str, optional
        The heading of the labels, if it is unusual or two columns could hold them.
    missing : str, number or iterable of them, optional
        Codes, such as 99, that mean that an item has no label.
    overrides : mapping or sequence of str, optional
        Changes to the contract's `rubric` section, by dotted key or as `KEY=VALUE`.
    encoding : str, optional
        The encoding of `labels`, if it has no byte-order mark. By default it is detected.
    jobs : int, default 1
        The number of processes to use. It changes no result.

    Returns
    -------
    ScaleGrades

    Raises
    ------
    InputError
        If a label is for an unknown item, or the labels cannot calibrate a rubric in any part.
    CheckError
        If the fit of the part that has the labels is invalid.

    Examples
    --------
    >>> grade_scale("demo/scale", "demo/hub-grades.csv", levels="D,C,B,A").shares
    """
    given, file = scale if isinstance(scale, Scale) else load_scale(scale), file_of(labels)
    contract = with_rubric_changes(given.contract, overrides)
    method = method_of(contract)
    table = read_labels(labels, label_column=label_column, missing=missing, encoding=encoding)
    placed = placed_labels(table, given, file)
    ordered, _ = checked_levels(table.set_index("item_id")["label"], levels, file)
    placed = pd.Series(
        np.array(ordered, object)[level_numbers(placed, ordered, file)], placed.index, object
    )
    with Workers.of(jobs) as workers:
        blind = blind_to_labels(given, workers)
    parts, refusals = list[_GradedPart](), dict[int, InputError | CheckError]()
    for tables in blind.by_part:
        try:
            with one_blas_thread():
                parts.append(_GradedPart(blind, tables, placed, ordered, contract, file))
        except (InputError, CheckError) as error:
            refusals[tables.part.number] = error
    if not parts:
        labelled = (x.part.number for x in blind.fits if np.isin(x.part.items, placed.index).any())
        raise refusals[next(labelled, 1)]
    warnings = [*encoding_cautions(labels, table), *(x for part in parts for x in part.warnings)]
    if len(lost := placed.index[given.placed_items["judgements"][placed.index] == 0]):
        names = some(given.placed_items["item_id"][lost])
        warnings.append(Caveat("not_judged", f"Labelled but never judged, so not used: {names}."))
    digests = {
        **given.stamp.digests,
        "labels": digest_texts(list(map(str, placed.sort_index().index)), placed.sort_index()),
    }
    return ScaleGrades(
        items=pd.concat([x.items for x in parts], ignore_index=True),
        shares=pd.concat([x.shares for x in parts], ignore_index=True),
        rubrics={x.number: x.rubric for x in parts},
        graded_by=given.options.nested if any(x.by_nest for x in parts) else "item",
        confidence=parts[0].confidence,
        warnings=(*dict.fromkeys(warnings), *_not_graded(refusals)),
        scale=given,
        contract=contract,
        stamp=stamp(contract, method.plugin, digests, given.options.seed),
    )


def _not_graded(refusals: dict[int, InputError | CheckError]) -> Iterator[Caveat]:
    by_cause: dict[str, list[int]] = {}
    for part, error in refusals.items():
        by_cause.setdefault(error.cause, []).append(part)
    for cause, parts in by_cause.items():
        which = f"Part{'s' * (len(parts) > 1)} {some(parts)}".replace("'", "")
        yield Caveat("not_graded", f"{which} cannot be graded. {cause}")


class _GradedPart:
    """A part shares no scale with any other, and so is graded by its own labels alone."""

    def __init__(
        self,
        scale: Scale,
        tables: PartTables,
        labels: "pd.Series[str]",
        levels: tuple[str, ...],
        contract: Contract,
        file: object,
    ) -> None:
        part, judged, self._method = tables.part, tables.judged, method_of(contract)
        self.number, self._seed = part.number, scale.options.seed
        given = labels.reindex(part.items[judged])
        if given.isna().all():
            cause = "No judged item that shares its scale has a label."
            raise InputError(cause, "Label some, or judge them against items that have one.", file)
        if not tables.fit:
            raise CheckError("Its fit is invalid.", tables.fitted.failure_message or "")
        unit, cautions = graded_units(scale, tables, labels)
        of_units = given.groupby(unit[judged]).first().dropna()
        units, of_sets = unit_scores(scale, tables, unit, of_units.index.to_numpy())
        self.by_nest = len(units) < judged.sum()
        scores, known = units[["theta", "sd"]].rename(index=str), of_units.rename(index=str)
        self.rubric = rubric = calibrate(scores, known, levels, contract, file)
        if any(calibration.slope <= 0 for calibration in rubric.calibrations.values()):
            cause = f"{UPSIDE_DOWN}, so the grades would be upside down."
            raise InputError(cause, "Give --levels lowest first.", file)
        theta, sd = units["theta"].to_numpy(), units["sd"].to_numpy()
        grades, p = self._method.grades(rubric, self._method.plugin.key, theta, sd)
        units["label"] = of_units
        grades = grades.assign(theta_sd=sd).iloc[units.index.get_indexer(pd.Index(unit[judged]))]
        names = scale.placed_items.loc[part.items[judged], ["set_id", "item_id", "part"]]
        self.items = pd.concat(
            [names.assign(label=given.fillna("")), grades.set_axis(names.index)], axis=1
        )

        shares, graded_sets = [], units["set"][of_units.index].unique()
        for at, own in units.reset_index(drop=True).groupby("set").indices.items():
            set_at = int(str(at))
            simulated = self._simulated(theta[own], sd[own], of_sets[set_at])
            counts = units["label"].iloc[own].value_counts().reindex(list(levels), fill_value=0)
            flags = min(
                (tables.difference_flags(set_at, x) for x in graded_sets[:_MOST_TRIED]), key=len
            )
            front: dict[str, Any] = {
                "set_id": part.sets[set_at],
                "part": part.number,
                "size": len(own),
            }
            table = share_table(levels, p[own], simulated)
            table = table.assign(
                **front, graded=counts.to_numpy(), flags=pd.Series([flags] * len(levels))
            )
            shares.append(table[[*front, *table.columns.drop(list(front))]])
        self.shares, self.confidence = (
            pd.concat(shares),
            simulated.confidence if simulated else None,
        )
        self.warnings = [*cautions, *rubric.warnings, *picked_by_grade(units)]

    def _simulated(self, theta: Floats, sd: Floats, of_mean: float) -> SimulatedGrades | None:
        """A set's errors are a shift that its items share, and the rest, which averages zero."""
        plugin, kept = self._method.plugin, np.argsort(theta)[:: -(-len(theta) // _MOST_SIMULATED)]
        if not plugin.integrates:
            return None
        own = (sd[kept] ** 2 - of_mean).clip(0)
        covariance = np.diag(own) - np.outer(own, own) / max(own.sum(), 1e-12) + of_mean
        cohort, calibration = (
            Cohort(theta[kept], covariance, self._seed),
            self.rubric.calibrations[plugin.key],
        )
        found: SimulatedGrades | None = dispatch(
            plugin, "simulate", calibration, cohort, self._method.settings
        )
        return found
