"""Lock a protocol, and write the preregistration that is to be deposited."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from cjlink.errors import InputError, listed, refusing_os_errors
from cjlink.evidence.options import texts
from cjlink.kernel.dispatch import plugin_for
from cjlink.kernel.files import write_file
from cjlink.kernel.locks import write_lock
from cjlink.kernel.trees import merged
from cjlink.kernel.yaml_text import read_yaml
from cjlink.model.evidence import ReadingRecord
from cjlink.model.workers import Jobs
from cjlink.report.blocks import Block, Table
from cjlink.report.terminal import as_text
from cjlink.report.text import yaml_text
from cjlink.store.folder import FolderPath
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.reading import choice_sentences
from cjlink.workflows.study.analysis.preregistration import plan_sections
from cjlink.workflows.study.conditions import level_text, levels_text
from cjlink.workflows.study.contestants import contestant_key
from cjlink.workflows.study.inputs import LOCK_KIND, Study, load_study, locate, now, without_blanks
from cjlink.workflows.study.plan import Plan
from cjlink.workflows.study.power.result import Power
from cjlink.workflows.study.power.run import power_folder, study_power
from cjlink.workflows.study.protocol import Arm, Files
from cjlink.workflows.study.wording import choice_text, error_text, smallest_text


def freeze_study(
    protocol: FolderPath,
    *,
    data: FolderPath | None = None,
    power: FolderPath | None = None,
    jobs: Jobs = 1,
) -> Study:
    """Write the lock and the preregistration beside a protocol. Doing it again changes nothing.

    Parameters
    ----------
    protocol : str or path
        A protocol's file, a folder that holds `study.yaml`, or the name of a shipped study.
    data : path, optional
        The folder of the study's real files, if it is not the protocol's own.
    power : path, optional
        For a plan with `power`: the folder of its simulated studies, which are run if they have not
        been. By default it is the one beside the plan that `cjlink study power` uses.
    jobs : int, default 1
        The number of processes for those.

    Returns
    -------
    Study
        The frozen study, with its digest.

    Raises
    ------
    InputError
        If the protocol could not be run or decided, it has changed since it was frozen, or its
        folder cannot be written.
    """
    path = locate(protocol)
    study = load_study(path, Path(data or path.parent))
    if path.is_dir():
        raise InputError(
            "This is a run, which holds its protocol already.", "Give the protocol.", path
        )
    if not (study.locked and preregistration_path(path).exists()):
        found = None
        if study.protocol.power or power:
            found = study_power(path, power or power_folder(path), jobs=jobs)
        if study.protocol.analysis and not study.locked:
            study = evolve(study, content=merged(study.content, {"pinned": {"frozen_at": now()}}))
        with refusing_os_errors(path.parent, "written", "Freeze it in a folder of your own."):
            write_file(preregistration_path(path), preregistration(study, found).encode())
    if not study.locked:
        write_lock(path, LOCK_KIND, without_blanks(read_yaml(path)), study.content)
    return evolve(study, locked=True)


def preregistration_path(protocol: Path) -> Path:
    return protocol.with_name(f"{protocol.stem}-preregistration.txt")


def preregistration(study: Study, power: Power | None = None) -> str:
    """Plain text, so that it reads the same wherever it is deposited."""
    opening = f"{study.protocol.name}, whose lock records the digest {study.digest}."
    amendments = [
        f"{each.name} amends {each.parent} (digest {each.parent_digest}). {each.reason} "
        f"Changed: {each.changes_text(named=False)}."
        for each in study.pins.amendments
    ]
    headed: dict[str, Sequence[str | Block]] = {"Preregistration": [opening]}
    if study.protocol.analysis:
        headed |= {**plan_sections(study, power), "Other: amendments": amendments}
    else:
        question = [study.protocol.question, *study.protocol.notes]
        headed |= {"Question": question, "Amendments": amendments, **_sections(study)}
    sections = [
        "\n\n".join([heading.upper(), *map(_filled, paragraphs)])
        for heading, paragraphs in headed.items()
        if paragraphs
    ]
    return "\n\n\n".join([*sections, f"THE CONTRACT, WHOLE\n\n{yaml_text(study.pins.contract)}"])


def _filled(part: str | Block) -> str:
    if isinstance(part, Table):
        return as_text([part]).rstrip()
    text = part if isinstance(part, str) else str(part.text)
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(shown, 96, break_long_words=False, break_on_hyphens=False)


def _sections(study: Study) -> dict[str, list[str]]:
    protocol, plan, terms = study.protocol, Plan.of(study), study.contract.typed(LinkKeys)
    decision = protocol.decision
    keys = {
        x: plugin_for(study.contract, contestant_key(study.contract, x))[0].key
        for x in plan.estimators
    }
    named = [f"{label} ({key})" for label, key in keys.items()]
    rules = [choice_text(decision.estimator)] if decision.estimator else []
    rules += [f"{name}: {smallest_text(rule)}" for name, rule in decision.smallest.items()]
    return {
        "Methods": [
            f"The contract is {study.contract.stamp}, digest {study.contract.digest}. Phase A is "
            f"{terms.phase_a['plugin']}. The estimators are {listed(named)}.",
            f"There are {len(plan.conditions):,} conditions and {plan.replications:,} replications."
            f" Each replication's seeds follow from the seed {protocol.seed}, its condition and its"
            " number. All its estimators see the same data. A fit that fails is counted as failed,"
            " and is never tried again. Pilots use other seeds.",
        ],
        "Data": [_arm_text(study, name, arm) for name, arm in protocol.arms.items()],
        "Metrics": [
            f"{label} ({levels_text(plan.metric_sections[label])}): {measure.summary}"
            for label, measure in plan.measures.items()
        ],
        "Decision rule": [*rules, error_text(decision)] if rules else ["There is none."],
    }


def _arm_text(study: Study, name: str, arm: Arm) -> str:
    grid = "; ".join(f"{k} {', '.join(map(level_text, levels))}" for k, levels in arm.grid.items())
    parts = [f"{name}:", arm.about]
    if files := arm.files:
        parts.append(f"Links {files.spoke} to {files.hub} in {files.judgements}")
        parts.append(f"(digest {study.pins.data[name]}). {files.credit}")
        parts += _reading_sentences(files)
    estimators = listed(study.protocol.estimators_in(name))
    parts.append(f"{arm.replications:,} replications of {estimators}")
    parts.append(f"at each combination of: {grid}." if grid else "in one condition.")
    return " ".join(filter(None, [*parts, f"Fixed: {levels_text(arm.settings)}."]))


def _reading_sentences(files: Files) -> Iterator[str]:
    """A preregistration is deposited, so like a page it names no judge."""
    if codes := [f"{name}={x}" for name, given in files.outcomes.items() for x in texts(given)]:
        yield f"The outcomes are coded {', '.join(codes)}."
    where = {heading: texts(values) for heading, values in files.where.items()}
    choices = ReadingRecord(where=where, exclude_judges=texts(files.exclude_judges))
    yield from map(str, choice_sentences(choices))
