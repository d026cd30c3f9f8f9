from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import App, Parameter

import cjlink
from cjlink.cli.options import JobsOption, JsonOption, frozen_values, output, workers_for
from cjlink.errors import InputError
from cjlink.report.blocks import Paragraph
from cjlink.report.terminal import tell

study = App(name="study", help="Freeze, run and report preregistered studies of estimators.")

DataOption: TypeAlias = Annotated[
    Path | None, Parameter(help="The folder of its real files, if not the protocol's own.")
]


@study.command
def freeze(protocol: str, /, *, data: DataOption = None, as_json: JsonOption = False) -> None:
    """Lock a protocol, its contract, plugins and data, and write its preregistration."""
    from cjlink.workflows.study.freezing import preregistration_path
    from cjlink.workflows.study.inputs import locate
    from cjlink.workflows.study.protocol import beyond_defaults

    frozen, text = cjlink.freeze_study(protocol, data=data), preregistration_path(locate(protocol))
    name, digest = frozen.protocol.name, frozen.digest
    said = Paragraph(f"{name} is frozen, with digest {digest}. Deposit {text}.")
    if amendments := frozen.pins.amendments:
        base, changes = amendments[-1].parent, amendments[-1].changes
    else:
        base, changes = "the defaults", beyond_defaults(frozen.protocol)
    found = {"study": name, "digest": digest, "preregistration": str(text), "changes": changes}
    output(as_json, found, [said, *frozen_values(changes, base)])


@study.command
def run(
    protocol: str,
    /,
    *,
    out: Path,
    data: DataOption = None,
    arms: Annotated[tuple[str, ...], Parameter(name="--arm")] = (),
    pilot: int | None = None,
    jobs: JobsOption = None,
    scheduler: str | None = None,
    reuse: Path | None = None,
    as_json: JsonOption = False,
) -> int:
    """Run a study, or go on with a run that was stopped.

    Parameters
    ----------
    protocol
        A folder that holds study.yaml, a lock, a run's folder, or a shipped study such as quick.
    out
        A folder for the run and its tables.
    arms
        Run only this arm, and leave the rest for later. May be repeated.
    pilot
        Run only so many replications a condition, as a pilot on other seeds.
    scheduler
        The address of a dask scheduler, to be used in place of --jobs.
    reuse
        An earlier run, whose fits are taken wherever this one would give the same.
    """
    from cjlink.cli.results import finish

    if jobs and scheduler:
        raise InputError("--jobs and --scheduler both say where to run.", "Give one.")
    with workers_for(jobs) as workers:
        found = cjlink.run_study(
            protocol,
            out,
            data=data,
            arms=arms,
            pilot=pilot,
            jobs=workers,
            scheduler=scheduler,
            reuse=reuse,
        )
    return finish(found, out, as_json)


@study.command
def report(folder: Path, /, *, summary: Path | None = None, as_json: JsonOption = False) -> int:
    """Print a run's verdict and figures, even while it runs. Nothing is refitted.

    Parameters
    ----------
    summary
        A folder, such as the protocol's, in which to write the small summary files.
    """
    from cjlink.cli.results import finish
    from cjlink.workflows.study.exports import write_summary

    found = cjlink.load_study_run(folder)
    if summary:
        tell(f"Wrote {', '.join(write_summary(found, summary))} in {summary}.")
    return finish(found, None, as_json)
