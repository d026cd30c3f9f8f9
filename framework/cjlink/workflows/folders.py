"""Open, store, export and verify a result of any kind."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from cjlink.evidence import csv_text
from cjlink.model import Workers
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath, load
from cjlink.store.writer import PAGE, Writer, writing
from cjlink.workflows.findings import differences
from cjlink.workflows.interface import Result, workflow_named


def load_result(folder: FolderPath) -> Result:
    stored = load(folder)
    result: Result = workflow_named(stored.manifest.kind).load(stored)
    return result


def save_result(result: Result, writer: Writer) -> None:
    workflow = result.workflow
    writer.save(workflow.parts(result), exports=csv_files(workflow.export(result)))


def csv_files(tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    return {name: csv_text(table) for name, table in tables.items()}


def write_page(folder: FolderPath, *, tables: bool = False) -> Path:
    """Make the page, and perhaps the tables, from what the folder holds while it is locked."""
    with writing(folder, None) as writer:
        result = load_result(folder)
        files = csv_files(result.workflow.export(result)) if tables else {}
        writer.export(files | {PAGE: result.to_html()})
    return Path(folder, PAGE)


def verify_result(result: Result, jobs: Jobs = 1) -> list[str]:
    """What a refit from the stored input finds different."""
    workflow = result.workflow
    with Workers.of(jobs) as workers:
        refit = workflow.refit(result, workers)
    return list(differences(workflow.findings(result), workflow.findings(refit)))
