"""A study's warnings. Each restates a fact that its run has stored."""

from collections.abc import Iterator

from cjlink.model import Caveat
from cjlink.workflows.reading import reading_warnings
from cjlink.workflows.study.result import StudyRun

_SLOWER_MACHINE = 2  # How many times as long another machine may take.


def study_warnings(run: StudyRun) -> Iterator[Caveat]:
    if run.plan.pilot:
        said = "This pilot used other seeds than the frozen study does, and settles nothing."
        yield Caveat("pilot", said)
    if run.study.under:
        said = "This is a reanalysis under another contract, and not the preregistered result."
        yield Caveat("reanalysis", said)
    if times := _deciding_times(run):
        said = f"The rule came down to {times[0]}, a time, so another run may end otherwise."
        yield Caveat("decided_by_time", said, {"metrics": times})
    if not run.complete:
        done = f"{run.replications:,} of {run.plan.replications:,} replications have finished."
        yield Caveat("unfinished", f"{done} `cjlink study run` goes on from there.")
    for reading in run.work.readings.values():
        yield from reading_warnings(reading)


def _deciding_times(run: StudyRun) -> list[str]:
    """The times that decided the rule, or might on a slower machine."""
    choice = run.study.protocol.decision.estimator
    if choice is None:
        return []
    times = []
    for wanted in choice.prefer:
        gaps = [each.difference for each in run.verdict.contests if each.metric == wanted.metric]
        could_decide = any(_SLOWER_MACHINE * gap >= wanted.margin for gap in gaps)
        if run.plan.measures[wanted.metric].timed and could_decide:
            times.append(wanted.metric)
    return times
