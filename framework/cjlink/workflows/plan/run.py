"""Run a plan on its data, again on stored data, or under another contract."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from cjlink.errors import InputError
from cjlink.evidence.options import Values, texts
from cjlink.kernel.contract import Contract, ContractSource, Overrides, by_key
from cjlink.kernel.registry import registry
from cjlink.kernel.trees import diff, is_under, merged, nested
from cjlink.model import Caveat, Workers
from cjlink.model.stamp import Change
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath
from cjlink.store.writer import writing_if
from cjlink.workflows.folders import load_contract, save_result
from cjlink.workflows.interface import Extent, Request
from cjlink.workflows.lineage import Update
from cjlink.workflows.plan.code_pins import CODE_MOVED, moved_code
from cjlink.workflows.plan.commands.interface import Command
from cjlink.workflows.plan.deviations import deviations_of
from cjlink.workflows.plan.exclusions import analysed, sample_sizes
from cjlink.workflows.plan.findings import own_stamps, plan_steps
from cjlink.workflows.plan.history import conclusions_of, data_digest
from cjlink.workflows.plan.hypotheses import tested
from cjlink.workflows.plan.inputs import changes_between, command_in, refuse_faults
from cjlink.workflows.plan.provenance import (
    earlier_runs,
    exported_sources,
    stored_sources,
    unfixed_anchors,
)
from cjlink.workflows.plan.record import open_preregistered
from cjlink.workflows.plan.result import Preregistered
from cjlink.workflows.plan.stopping import has_just_ended, levels_at, place_of
from cjlink.workflows.protocol.resolved import Study, now, without, without_blanks
from cjlink.workflows.protocol.schema import Protocol
from cjlink.workflows.verification import agreeing_builds

# The unit is part of each hypothesis.
_FIXED_KEYS = ("hypotheses", "stopping", "power", "analysis.command", "analysis.unit")
_NAMED_JUDGES = "analysis.exclude.judges"


def run_plan(
    study: Study,
    data: Path,
    out: FolderPath | None,
    *,
    jobs: Jobs,
    contract: ContractSource,
    overrides: Overrides,
    seed: int | None,
    exclude_judges: Values | None,
    lender: Preregistered | None = None,
) -> Preregistered:
    """A folder keeps the verdicts of each earlier run, since a look bears on those that follow.

    `lender` is the run that stood for the plan, if one did. Its earlier runs are kept too.
    """
    plan = study.protocol
    with writing_if(out, Preregistered.kind) as writer, Workers.of(jobs) as workers:
        old = None
        if writer and writer.previous:
            old = open_preregistered(writer.previous)
            _refuse_other_run(old, study, writer.folder)
        if lender and lender.lineage.analyses:
            raise InputError("A reanalysis cannot stand for its plan.", "Give the run itself.")

        asked = by_key(overrides)
        of_analysis = {key: value for key, value in asked.items() if key.startswith("analysis.")}
        of_contract = without(asked, *of_analysis)
        _refuse_fixed_keys(asked)
        command = _changed_command(plan, of_analysis, texts(exclude_judges))
        base = load_contract(study.contract if contract is None else contract, of_contract)
        refuse_faults(command, plan.hypotheses, base, "--set")
        _refuse_overruled(command, of_contract)
        _refuse_missing_files(command, data)

        seed = plan.seed if seed is None else seed
        given = command.read(data, seed)
        earlier = earlier_runs([each for each in (old, lender) if each], command, given)
        departures = (
            *moved_code(study, workers),
            *stored_sources(command, data),
            *exported_sources(command.bodies(given)),
            *unfixed_anchors(study, command, data),
        )
        run = _run(study, command, given, base, seed, workers, earlier, departures, now())
        if old and len(old.updates) == len(run.updates):
            return old
        if old and writer:
            _refuse_to_replace_its_end(old, writer.folder, data)
            builds = [*old.builds, *agreeing_builds(old, workers)]
            used = {stamp.plugin for _, stamp in plan_steps(run)}
            others = [each for each in builds if each.plugin in used and each not in run.builds]
            run = run.with_lineage(run.lineage.with_builds(others))
        return save_result(run, writer)


def _refuse_other_run(old: Preregistered, study: Study, folder: Path) -> None:
    if changes_between(old.study, study):
        cause = f"It holds a run of another plan, or of a draft: {old.study.protocol.name}."
        mend = "Give this run another folder."
        taken_as_unrun = [x.parent_digest for x in study.pins.amendments if not x.runs_before]
        if old.study.digest in taken_as_unrun:
            cause = f"It holds a run of {old.study.protocol.name}, which this plan amends."
            mend = (
                "An amendment that follows a run must say so. Write one whose `extends` names "
                "this folder, and run that into another."
            )
        raise InputError(cause, mend, folder)
    if old.lineage.analyses:
        raise InputError("It holds a reanalysis.", "Give another folder.", folder)


def _refuse_to_replace_its_end(old: Preregistered, folder: Path, data: Path) -> None:
    """The look at which a study stopped is its result, and no later run could bring that back."""
    if has_just_ended(old.study.protocol, old.updates):
        cause = (
            f"It holds the study as it stopped, at {old.updates[-1].read:,} judgements, and this "
            "run would replace that result."
        )
        mend = (
            "To go on, which is a deviation, name this folder in place of the plan, as in "
            f"`cjlink study run {folder} --data {data} --out NEW`."
        )
        raise InputError(cause, mend, folder)


def _refuse_fixed_keys(keys: Iterable[str]) -> None:
    if fixed := [key for key in keys if is_under(key, _FIXED_KEYS)]:
        cause = f"{fixed[0]} cannot be changed for one run."
        raise InputError(cause, "Write an amendment.", "--set")


def _changed_command(
    plan: Protocol, values: dict[str, Any], more_judges: Sequence[str]
) -> Command[Any]:
    """The plan's command, with these values by dotted key, and these judges left out too."""
    if more_judges:
        named = values.get(_NAMED_JUDGES, plan.analysis["exclude"]["judges"])
        values = values | {_NAMED_JUDGES: [*texts(named), *more_judges]}
    analysis = merged(plan.analysis, nested(values).get("analysis", {}))
    return command_in(without_blanks(analysis), "--set")


def _refuse_overruled(command: Command[Any], keys: Iterable[str]) -> None:
    """Such a change would be recorded, and not followed."""
    if overruled := [key for key in keys if key in command.overruled_keys()]:
        cause = f"An option under the plan's `analysis` overrules {overruled[0]}."
        raise InputError(cause, "Change that option, with `cjlink study run --set analysis.…`.")


def _refuse_missing_files(command: Command[Any], data: Path) -> None:
    if missing := [name for name in command.files if not (data / name).exists()]:
        mend = "Give the folder that holds it as --data."
        raise InputError(f"The plan reads {missing[0]}, which is not here.", mend, data)


def _is_same_look(before: Update, after: Update) -> bool:
    def verdicts(update: Update) -> list[str]:
        return [each.verdict for each in update.conclusions]

    return (
        before.evidence_digest == after.evidence_digest
        and before.changes == after.changes
        and before.departures == after.departures
        and verdicts(before) == verdicts(after)
    )


def _run(
    study: Study,
    command: Command[Any],
    given: Any,
    base: Contract,
    seed: int,
    workers: Workers,
    earlier: Sequence[Update],
    departures: Sequence[Caveat],
    ran_at: str,
) -> Preregistered:
    """A run that only repeats the last of the `earlier` ones is that run, and no further look."""
    plan = study.protocol
    read = sample_sizes(command.bodies(given))["rows"]
    levels = levels_at(plan, base, place_of(plan, read).number)
    found = analysed(command, given, base, seed, workers)
    result = found.result.worded(command.wording)
    tests = tested(command, plan.hypotheses, result, base, levels)
    sizes = sample_sizes(command.used(result))
    update = Update(
        judgements=sizes["rows"],
        items=sizes["items"],
        evidence_digest=data_digest(command, plan, command.bodies(given), result),
        options=command.section,
        changes=_changes(study, command, base, seed),
        departures=tuple(departures),
        read=read,
        ran_at=ran_at,
        conclusions=conclusions_of(tests.outcomes, command),
    )
    if earlier and _is_same_look(earlier[-1], update):
        update = evolve(update, ran_at=earlier[-1].ran_at)
        earlier = earlier[:-1]
    run = Preregistered(
        study=study,
        seed=seed,
        base=base,
        exploratory=result,
        whole=found.whole,
        exclusions=found.applied,
        hypotheses=tests.outcomes,
        levels=levels,
        stamps=own_stamps(command, base, plan),
        updates=(*earlier, update),
        wording=result.wording,
    )
    return evolve(run, deviations=tuple(deviations_of(run, tests.lacks)))


def _changes(study: Study, command: Command[Any], base: Contract, seed: int) -> tuple[Change, ...]:
    """From the plan's options, seed and contract."""
    plan = study.protocol
    planned = {"analysis": command_in(plan.analysis).section, "seed": plan.seed}
    changes = list(diff(planned, {"analysis": command.section, "seed": seed}))
    if base.name != study.contract.name:
        changes += [Change("contract", study.contract.name, base.name), *base.changes]
    else:
        overruled = command.overruled_keys()
        changes += [each for each in study.contract.changes_to(base) if each.key not in overruled]
    return tuple(changes)


def _again(run: Preregistered, base: Contract, seed: int, workers: Workers) -> Preregistered:
    """From the rows as they were read, so that the exclusions are worked out afresh."""
    command = run.command
    *earlier, last = run.updates
    given = command.with_bodies(command.given_to(run.exploratory), run.as_read)
    departures, ran_at = last.departures, last.ran_at
    return _run(run.study, command, given, base, seed, workers, earlier, departures, ran_at)


def refitted_plan(run: Preregistered, extent: Extent, workers: Workers) -> Preregistered:
    """Each probability is taken from the stored fit, so that no sampler's noise can excuse it."""
    inner = run.exploratory
    if not all(stamp.plugin in registry().plugins for _, stamp in plan_steps(run)):
        return evolve(run, exploratory=inner.workflow.refit(inner, extent, workers))
    *earlier, last = run.updates
    of_sources = (each for each in last.departures if each.code != CODE_MOVED)
    last = evolve(last, departures=(*moved_code(run.study, workers), *of_sources))
    again = _again(evolve(run, updates=(*earlier, last)), run.base, run.seed, workers)
    of_stored_fit = tested(run.command, run.study.protocol.hypotheses, inner, run.base).outcomes
    hypotheses = tuple(
        evolve(outcome, probability=retested.probability)
        for outcome, retested in zip(again.hypotheses, of_stored_fit, strict=True)
    )
    return evolve(again, hypotheses=hypotheses)


def rebuilt_plan(run: Preregistered, request: Request, workers: Workers) -> Preregistered:
    if request.estimators:
        mend = "Run it with --set analysis.…, or amend it."
        raise InputError("A plan's method is part of it.", mend)
    if request.contract.name == run.contract.name:
        changed = [change.key for change in run.contract.changes_to(request.contract)]
        _refuse_overruled(run.command, changed)
    seed = run.seed if request.seed is None else request.seed
    return _again(run, request.contract, seed, workers)
