"""Whatever a result folder holds, opened as the same few views."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import frozen

from cjlink.errors import InputError
from cjlink.model import Workers
from cjlink.report.blocks import Block
from cjlink.store.folder import PAGE, FolderPath, load, stored_kind, writing


@frozen
class View:
    """How one kind of stored result is opened, shown and checked."""

    load: Callable[[FolderPath], Any]
    blocks: Callable[[Any], list[Block]]
    json: Callable[[Any], Any]
    exports: Callable[[Any], dict[str, str]]
    verify: Callable[[FolderPath, Workers], list[str]]
    verified: str
    """What a `verify` that finds no difference has shown, and what it has not."""


def link_view() -> View:
    from cjlink.workflows.link.exports import session_exports, session_json
    from cjlink.workflows.link.findings import verify_link_session
    from cjlink.workflows.link.sessions import load_link_session
    from cjlink.workflows.link.summary import link_blocks

    return View(
        load_link_session,
        link_blocks,
        session_json,
        session_exports,
        lambda folder, workers: verify_link_session(folder, jobs=workers),
        "Each link agrees with a refit from the stored judgements and Phase A. "
        "Phase A was not fitted again.",
    )


def equating_view() -> View:
    from cjlink.workflows.equate import load_equating, verify_equating
    from cjlink.workflows.equate.summary import equating_blocks, equating_exports, equating_json

    return View(
        load_equating,
        equating_blocks,
        equating_json,
        equating_exports,
        lambda folder, _: verify_equating(folder),
        "The result agrees with equating the stored input again.",
    )


def reference_view() -> View:
    from cjlink.workflows.link.reference_record import (
        load_reference,
        reference_exports,
        verify_reference,
    )
    from cjlink.workflows.rubric.summary import reference_blocks, reference_json

    return View(
        load_reference,
        reference_blocks,
        reference_json,
        reference_exports,
        lambda folder, _: verify_reference(folder),
        "The calibration agrees with a refit from the stored scores and labels. "
        "Phase A, which gave those scores, was not fitted again.",
    )


def study_view() -> View:
    from cjlink.workflows.study import load_study_run, verify_study_run
    from cjlink.workflows.study.summary import study_blocks, study_exports, study_json

    return View(
        load_study_run,
        study_blocks,
        study_json,
        study_exports,
        verify_study_run,
        "The last finished replication of each condition agrees with a refit, times aside. "
        "The other replications were not fitted again.",
    )


_VIEWS = {
    "link": link_view,
    "equating": equating_view,
    "reference": reference_view,
    "study": study_view,
}


def view_of(folder: FolderPath) -> View:
    if (kind := stored_kind(folder)) not in _VIEWS:
        cause = f"It holds a stored {kind}, which this cjlink cannot show."
        raise InputError(cause, "Upgrade cjlink.", folder)
    return _VIEWS[kind]()


def write_page(folder: FolderPath, *, exports: bool = False) -> Path:
    """Make the page, and perhaps the tables, from what the folder holds while it is locked."""
    from cjlink.workflows.reports import stored_report

    view = view_of(folder)
    with writing(folder, None) as writer:
        result = view.load(folder)
        files = view.exports(result) if exports else {}
        files[PAGE] = stored_report(result, writer.previous or load(folder)).page()
        for name, text in files.items():
            writer.export(name, text)
    return Path(folder, PAGE)
