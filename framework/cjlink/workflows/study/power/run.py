"""`study_power`: simulate a plan's designs on the study runner."""

from pathlib import Path
from typing import Any

from attrs import evolve

from cjlink.errors import InputError
from cjlink.kernel.typed import untyped
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath
from cjlink.workflows.study.inputs import Study, load_study, locate, without
from cjlink.workflows.study.plan import Plan
from cjlink.workflows.study.power.result import Power
from cjlink.workflows.study.protocol import Form
from cjlink.workflows.study.run import simulated_run


def study_power(
    protocol: FolderPath,
    out: FolderPath | None = None,
    *,
    jobs: Jobs = 1,
    scheduler: str | None = None,
) -> Power:
    """Find the chance of each verdict of a plan, by simulating the designs under its `power`.

    Parameters
    ----------
    protocol : str or path
        A plan's file, or a folder that holds it as `study.yaml`. It need not be frozen.
    out : path, optional
        A folder in which the simulated studies are stored as they finish, and from which they
        are resumed.
    jobs : int, default 1
        The number of processes to use. It changes no result.
    scheduler : str, optional
        The address of a dask scheduler, which is used in place of local processes.

    Returns
    -------
    Power
        Its table `chances` has each verdict's chance, with its Monte Carlo error.

    Raises
    ------
    InputError
        If the plan has no `power`, or `out` holds another run.
    """
    path = locate(protocol)
    study = power_study(load_study(path, path.parent), path)
    return simulated_run(Power, Plan.of(study), out, jobs=jobs, scheduler=scheduler)


def power_folder(protocol: FolderPath) -> Path:
    """Beside the plan, and named by the design, so that a changed design gets a new folder."""
    path = locate(protocol)
    return path.parent / f"power-{power_study(load_study(path, path.parent), path).digest[:8]}"


def power_study(study: Study, source: Path) -> Study:
    """It keeps only what can change a chance, so the rest of a draft can be edited afterwards."""
    if not (plan := study.protocol).power:
        mend = "In a plan with an `analysis`, give it a scenario's `simulator` and `replications`."
        raise InputError("The protocol has no `power`.", mend, source)
    analysis = without(plan.analysis, "sample", "title", "higher", "where", "columns", "outcomes")
    analysis["exclude"] = without(analysis["exclude"], "judges")
    bare = evolve(plan.simulated, version=1, extends="", reason="", notes=[], form=Form())
    content = untyped(evolve(bare, question="How likely is each verdict?", analysis=analysis))
    pins: dict[str, Any] = without(study.content["pinned"], "frozen_at") | {"amendments": []}
    return Study(content | {"pinned": pins}, locked=True)
