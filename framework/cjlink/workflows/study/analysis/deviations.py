"""Each way in which a run departs from its plan. None stops it."""

import warnings
from collections.abc import Iterator, Sequence

import pandas as pd

from cjlink.errors import listed
from cjlink.model.evidence import JUDGED_AT, Evidence
from cjlink.report.text import counted
from cjlink.workflows.study.analysis.exclusions import judged_rows, rule_texts
from cjlink.workflows.study.analysis.hypotheses import NOT_IN_DATA
from cjlink.workflows.study.analysis.result import Deviation, EarlierRun, Preregistered
from cjlink.workflows.study.protocol import changes_text

_ZONED = r"(?i).*\d:\d\d(:[\d.]+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)"
_EPOCH = r"\d{9,10}(\.\d+)?|\d{12,13}"
_YEAR_FIRST = r"\d{4}.*"


def sample_sizes(bodies: Sequence[Evidence]) -> dict[str, int]:
    rows, items = judged_rows(bodies), 0
    for body in bodies:
        own = judged_rows([body])
        ends = (zip(own[f"{x}_set"], own[f"{x}_item"], strict=True) for x in "AB")
        items += len(set[tuple[str, str]]().union(*ends))
    judges = len(set(rows["judge"]) - {""})
    return {"rows": int(rows["count"].sum()), "judges": judges, "items": items}


def deviations_of(run: Preregistered) -> Iterator[Deviation]:
    study, rules = run.study, rule_texts(run.planned.exclude)
    if not study.locked:
        yield Deviation("not_frozen", "The plan was not frozen, so nothing here is preregistered.")
    for change in run.changes:
        yield Deviation("changed", f"This run changed {changes_text([change], named=False)}.")
    # What was planned is read from the lock, so that --set cannot make a sample look whole.
    sizes, least = sample_sizes(run.used), study.protocol.analysis["sample"]
    for what, size in sizes.items():
        if size < (wanted := least[f"{what}_at_least"] or 0):
            said = f"The plan asked for at least {wanted:,} {what}, and the sample has {size:,}."
            yield Deviation("short_sample", said)
    for each in run.exclusions:
        if each.hindrance:
            said = f"The rule on {rules[each.rule]} could not be fully applied: {each.hindrance}."
            yield Deviation("rule_not_applied", said)
    for name in (x.name for x in run.hypotheses if NOT_IN_DATA in x.flags):
        lack = run.planned.estimate(run.exploratory, study.protocol.hypotheses[name]).lack
        yield Deviation("not_tested", f"The hypothesis “{name}” could not be tested. {lack}")
    if (when := study.pins.frozen_at) and (early := judged_before(run.whole or run.bodies, when)):
        said = f"By their time stamps, {early:,} of the judgements precede the freezing at {when}."
        yield Deviation("before_freezing", said)
    yield from (Deviation("earlier_run", _earlier_text(each, run)) for each in run.earlier)


def _earlier_text(earlier: EarlierRun, run: Preregistered) -> str:
    data = "the same data" if earlier.data == run.data else "other data"
    changed = changes_text(earlier.changes, named=False)
    verdicts = listed(f"{each.name} was {each.verdict}" for each in earlier.hypotheses)
    return (
        f"The plan was run before, at {earlier.ran_at}, on {data} "
        f"({counted(earlier.judgements, 'judgement')})"
        + f", changing {changed}" * bool(earlier.changes)
        + f". Then, {verdicts}."
    )


def judged_before(bodies: Sequence[Evidence], when: str) -> int:
    """The judgements that precede a moment however their time stamps are read."""
    rows = judged_rows(bodies)
    if JUDGED_AT not in rows:
        return 0
    counts = rows.groupby(rows[JUDGED_AT].fillna("").str.strip().to_numpy())["count"].sum()
    stamps = counts.index.to_series()
    epoch, zoned = stamps.str.fullmatch(_EPOCH), stamps.str.fullmatch(_ZONED)
    seconds = stamps[epoch].astype(float)
    seconds = seconds.where(seconds < 1e11, seconds / 1000)
    early = counts[epoch][seconds < pd.Timestamp(when).timestamp()].sum()
    written = stamps[~epoch & stamps.str.contains(r"\d[-/. ]\w+[-/., ]+\d")]
    # Without a zone a stamp may be 12 hours behind UTC, and without a time a day more.
    slack = pd.to_timedelta(12 * ~zoned + 24 * ~stamps.str.contains(":"), "h")[written.index]
    before = pd.Series(True, written.index)
    for dayfirst, own in ((False, written), (True, written[~written.str.fullmatch(_YEAR_FIRST)])):
        with warnings.catch_warnings(action="ignore"):
            read = pd.to_datetime(own, errors="coerce", dayfirst=dayfirst, utc=True, format="mixed")
        before[own.index] &= read + slack[own.index] < pd.Timestamp(when)
    return int(early + counts[written.index][before].sum())
