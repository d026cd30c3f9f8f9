from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from cyclopts import App, Parameter

import cjlink
from cjlink.cli.options import (
    USUAL_PAGE,
    USUAL_WORDS,
    ContractOption,
    ItemsToShow,
    JobsOption,
    JsonOption,
    Page,
    SeedOption,
    Words,
    frozen_values,
    output,
    workers_for,
)
from cjlink.errors import InputError
from cjlink.report.blocks import Paragraph
from cjlink.report.terminal import tell

if TYPE_CHECKING:
    from cjlink.model import Workers

study = App(
    name="study",
    help="""Freeze, run and report preregistered studies, real or simulated.

    For example:

        cjlink study freeze demo/plan.yaml
    """,
)

DataOption: TypeAlias = Annotated[
    Path | None, Parameter(help="The folder of its real files, if not the protocol's own.")
]


@study.command
def freeze(
    protocol: str,
    /,
    *,
    data: DataOption = None,
    power: Path | None = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Lock a plan or a protocol, and write the preregistration to deposit.

    For example:

        cjlink study freeze demo/plan.yaml

    Parameters
    ----------
    protocol
        Its YAML file, or a folder that holds that as study.yaml.
    power
        The --out of `cjlink study power`, if that was given one.
    """
    from cjlink.workflows.preregistration.freezing import (
        beyond_defaults,
        freezing_warnings,
        preregistration_path,
    )
    from cjlink.workflows.preregistration.inputs import locate
    from cjlink.workflows.protocol.resolved import PINS

    with workers_for(jobs) as workers:
        frozen = cjlink.freeze_study(protocol, data=data, power=power, jobs=workers)
    text = preregistration_path(locate(protocol))
    name = frozen.protocol.name
    digest = frozen.digest
    said = Paragraph(
        f"{name} is frozen, with digest {digest}. Deposit {text}, since only a deposit "
        "elsewhere proves the date."
    )
    if amendments := frozen.pins.amendments:
        base = amendments[-1].parent
        changes = amendments[-1].changes
    else:
        base = "the defaults"
        changes = beyond_defaults(frozen.protocol)
    found = {"study": name, "digest": digest, "preregistration": str(text), "changes": changes}
    # Another contract brings hundreds of changes, none of which was typed here.
    typed = tuple(each for each in changes if not each.key.startswith(f"{PINS}."))
    listed = frozen_values(typed, base)
    if len(typed) < len(changes):
        of_contracts = f"It is under {frozen.contract.name}. {text} says how its contracts differ."
        listed = [*(listed if typed else []), Paragraph(of_contracts)]
    output(as_json, found, [said, *freezing_warnings(frozen), *listed])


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
    contract: ContractOption = None,
    overrides: Annotated[tuple[str, ...], Parameter(name="--set")] = (),
    seed: SeedOption = None,
    exclude_judge: tuple[str, ...] = (),
    items: ItemsToShow = None,
    page: Page = USUAL_PAGE,
    as_json: JsonOption = False,
) -> int:
    """Run a plan on its data, or run a simulated study or go on with one.

    A simulated study is saved as it runs, so after a stop the same command fits only what is left.
    For a plan, --set cannot change a hypothesis, the unit, the rule for stopping, or a key of the
    contract that one of the plan's options overrules.

    For example:

        cjlink study run demo/plan.yaml --data demo --out demo/run
        cjlink study run quick --pilot 2 --out demo/pilot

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
    overrides
        For a plan: KEY=VALUE of the contract, or such as analysis.by=grade. It is a deviation.
    exclude_judge
        For a plan: leave out this judge too. It is a deviation.
    """
    from cjlink.cli.results import Presenter

    presenter = Presenter(page, items).checked()
    with _workers(jobs, scheduler) as workers:
        found = cjlink.run_study(
            protocol,
            out,
            data=data,
            arms=arms,
            pilot=pilot,
            jobs=workers,
            scheduler=scheduler,
            reuse=reuse,
            contract=contract,
            overrides=overrides,
            seed=seed,
            exclude_judges=exclude_judge,
        )
    return presenter.finish(found, out, as_json)


@study.command
def power(
    protocol: str,
    /,
    *,
    out: Path | None = None,
    jobs: JobsOption = None,
    scheduler: str | None = None,
    words: Words = USUAL_WORDS,
    as_json: JsonOption = False,
) -> int:
    """Give the chance of each verdict of a plan, by simulating the designs that it states.

    For example:

        cjlink study power demo/plan.yaml

    Parameters
    ----------
    protocol
        A folder that holds the plan as study.yaml. It need not be frozen.
    out
        A folder for the simulated studies. The default is one beside the plan, which freeze finds.
    scheduler
        The address of a dask scheduler, to be used in place of --jobs.
    """
    from cjlink.cli.results import Presenter
    from cjlink.workflows.preregistration.run import power_folder

    if out is None:
        out = power_folder(protocol)
    with _workers(jobs, scheduler) as workers:
        found = cjlink.study_power(protocol, out, jobs=workers, scheduler=scheduler)
    return Presenter(words.page).finish(found, out, as_json)


def _workers(jobs: int | None, scheduler: str | None) -> AbstractContextManager["Workers"]:
    if jobs and scheduler:
        raise InputError("--jobs and --scheduler both say where to run.", "Give one.")
    return workers_for(jobs)


@study.command
def report(
    folder: Path,
    /,
    *,
    summary: Path | None = None,
    words: Words = USUAL_WORDS,
    as_json: JsonOption = False,
) -> int:
    """Print a run's verdict and figures, even while it runs. Nothing is refitted.

    For example:

        cjlink study report demo/run

    Parameters
    ----------
    folder
        The --out of `cjlink study run`.
    summary
        A folder, such as the protocol's, in which to write the small summary files. A pilot's
        begin with pilot-, and an unfinished run's with partial-.
    """
    from cjlink.cli.results import Presenter
    from cjlink.store.folder import stored_kind
    from cjlink.workflows.study.exports import write_summary

    if stored_kind(folder) in ("preregistered", "power"):
        if summary:
            cause = "--summary is for a simulated study of methods."
            raise InputError(cause, "Leave it out: this folder's own tables are small.", folder)
        return Presenter(words.page).finish(cjlink.load_result(folder), None, as_json)
    found = cjlink.load_study_run(folder)
    if summary:
        tell(f"Wrote {', '.join(write_summary(found, summary))} in {summary}.")
    return Presenter(words.page).finish(found, None, as_json)
