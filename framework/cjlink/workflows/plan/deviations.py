"""Each way in which a run departs from its plan. None stops it."""

import warnings
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from cjlink.errors import listed
from cjlink.evidence.rankings import counted_by
from cjlink.model.evidence import JUDGED_AT, Evidence
from cjlink.report.text import counted
from cjlink.workflows.lineage import Update
from cjlink.workflows.plan.exclusions import judged_rows, sample_sizes
from cjlink.workflows.plan.result import Deviation, Preregistered
from cjlink.workflows.plan.stopping import (
    goes_on,
    has_settled,
    is_between_looks,
    planned_sizes,
    was_planned,
)
from cjlink.workflows.plan.wording import excluded_text
from cjlink.workflows.protocol.report import changes_text

_EPOCH = r"\d{9,10}(\.\d+)?|\d{12,13}"
_MILLISECONDS_FROM = 1e11
_DATE = r"\d[-/. ]\w+[-/., ]+\d"
_ZONED = r"(?i).*\d:\d\d(:[\d.]+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)"
_YEAR_FIRST = r"\d{4}.*"


def deviations_of(run: Preregistered, lacks: Mapping[str, str]) -> Iterator[Deviation]:
    """`lacks` says what the data lack, for each hypothesis that could not be tested."""
    study = run.study
    if not study.locked:
        yield Deviation("not_frozen", "The plan was not frozen, so nothing here is preregistered.")
    for amendment in study.pins.amendments:
        if amendment.runs_before:
            said = f"{amendment.name} was written after {amendment.parent} had been run on data."
            yield Deviation("amended_after_run", said)
    *earlier_runs, this_run = run.updates
    for departure in this_run.departures:
        yield Deviation(departure.code, departure.message)
    for change in run.changes:
        yield Deviation("changed", f"This run changed {changes_text([change]).unnamed}.")

    yield from _from_stopping(run)
    if not goes_on(study.protocol, run.updates):
        yield from _from_sample(run)
    for each in run.exclusions:
        if each.hindrance:
            whom = excluded_text(run.command.own.exclude, each.rule)
            said = f"The rule on {whom} could not be fully applied: {each.hindrance}."
            yield Deviation("rule_not_applied", said)
    for name, lack in lacks.items():
        yield Deviation("not_tested", f"The hypothesis “{name}” could not be tested. {lack}")

    when = study.pins.frozen_at
    early = judged_before(run.as_read, when) if when else 0
    if early:
        said = f"By their time stamps, {early:,} of the judgements precede the freezing at {when}."
        yield Deviation("before_freezing", said)
    for at, earlier in enumerate(earlier_runs, 1):
        if not was_planned(study.protocol, earlier, run.updates[at:]):
            yield Deviation("earlier_run", _earlier_text(earlier, this_run))


def _from_stopping(run: Preregistered) -> Iterator[Deviation]:
    plan = run.study.protocol
    if plan.stopping is None:
        return
    *earlier_runs, this_run = run.updates
    has = f"these data have {this_run.read:,}"
    if this_run.read > plan.stopping.rows_at_most:
        said = f"The plan was to stop at {plan.stopping.rows_at_most:,} judgements, and {has}."
        yield Deviation("past_stop", said)
    elif is_between_looks(plan, this_run.read):
        sizes = listed(f"{size:,}" for size in plan.stopping.sizes)
        yield Deviation("unplanned_look", f"The plan looks at {sizes} judgements, and {has}.")
    stop = next((each for each in earlier_runs if has_settled(plan, each)), None)
    if stop and this_run.read > stop.read:
        said = f"The plan was to stop at {stop.read:,} judgements, when {verdicts_text(stop)}"
        yield Deviation("past_stop", f"{said}, and {has}.")


def _from_sample(run: Preregistered) -> Iterator[Deviation]:
    sizes = sample_sizes(run.used)
    for what, wanted in planned_sizes(run.study.protocol).items():
        if wanted is not None and sizes[what] < wanted:
            asked = f"The plan asked for at least {wanted:,} {what}"
            yield Deviation("short_sample", f"{asked}, and the sample has {sizes[what]:,}.")


def _earlier_text(earlier: Update, this_run: Update) -> str:
    is_same = earlier.evidence_digest == this_run.evidence_digest
    data = "the same data" if is_same else "other data"
    size = counted(earlier.judgements, "judgement")
    said = f"The plan was run before, at {earlier.ran_at}, on {data} ({size})"
    if earlier.changes:
        said += f", changing {changes_text(earlier.changes).unnamed}"
    departures = (each.message for each in earlier.departures)
    return " ".join([f"{said}. Then, {verdicts_text(earlier)}.", *departures])


def verdicts_text(update: Update) -> str:
    return listed(f"{each.name} was {each.verdict}" for each in update.conclusions)


def judged_before(bodies: Sequence[Evidence], when: str) -> int:
    """The judgements that precede a moment however their time stamps are read."""
    rows = judged_rows(bodies)
    if JUDGED_AT not in rows:
        return 0
    counts = counted_by(rows, [rows[JUDGED_AT].fillna("").str.strip().to_numpy()])
    stamps = counts.index.to_series()
    moment = pd.Timestamp(when)

    is_epoch = stamps.str.fullmatch(_EPOCH)
    numbers = stamps[is_epoch].astype(float)
    seconds = numbers.where(numbers < _MILLISECONDS_FROM, numbers / 1000)
    by_epoch = counts[is_epoch][seconds < moment.timestamp()].sum()

    written = stamps[~is_epoch & stamps.str.contains(_DATE)]
    is_early = _surely_before(written, moment, dayfirst=False)
    either_order = written[~written.str.fullmatch(_YEAR_FIRST)]
    is_early[either_order.index] &= _surely_before(either_order, moment, dayfirst=True)
    by_date = counts[written.index][is_early].sum()
    return int(by_epoch + by_date)


def _surely_before(
    stamps: "pd.Series[str]", moment: pd.Timestamp, dayfirst: bool
) -> "pd.Series[bool]":
    """Without a zone a stamp may be 12 hours behind UTC, and without a time a day more."""
    hours = pd.Series(0, stamps.index)
    hours[~stamps.str.fullmatch(_ZONED)] += 12
    hours[~stamps.str.contains(":")] += 24
    with warnings.catch_warnings(action="ignore"):
        read = pd.to_datetime(stamps, errors="coerce", dayfirst=dayfirst, utc=True, format="mixed")
    return read + pd.to_timedelta(hours, "h") < moment
