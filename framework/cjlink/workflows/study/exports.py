"""A run as JSON and as CSV tables. All of it can be made again from the stored fits."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from cjlink.errors import InputError, refusing_os_errors
from cjlink.evidence import csv_text
from cjlink.kernel.files import sha256, write_file
from cjlink.store.plain import plain
from cjlink.workflows.study.figures import difference_table, with_levels
from cjlink.workflows.study.result import StudyRun

_SUMMARY_DIGITS = 4


def study_tables(run: StudyRun) -> dict[str, pd.DataFrame]:
    fits = with_levels(run.fits, run.plan)
    return {"figures.csv": run.figures, "differences.csv": run.differences, "fits.csv": fits}


def study_json(run: StudyRun) -> dict[str, Any]:
    return _overview(run) | {"figures": run.figures, "differences": run.differences}


def _overview(run: StudyRun) -> dict[str, Any]:
    plan, study = run.plan, run.plan.study
    shared = run.fits.drop_duplicates(["condition", "replication"])["phase_a_seconds"]
    return {
        "study": study.heading | {"status": plan.status},
        "contract": study.contract.stamp,
        "software": plan.software,
        "complete": run.complete,
        "replications": {"finished": run.replications, "planned": plan.replications},
        "cpu_seconds": {"phase_a": shared.sum(), "links": run.fits["cpu_seconds"].sum()},
        "verdict": {"sentence": run.verdict.sentence, **plain(run.verdict)},
        "failures": [
            {"condition": plan.conditions[row["condition"]].name}
            | {key: row[key] for key in ("estimator", "failure", "fits")}
            for row in run.failures.to_dict("records")
        ],
    }


def summary_files(run: StudyRun) -> dict[str, str]:
    """Small enough to keep beside the protocol: rounded, and without the single fits."""
    figures = run.figures.drop(columns=["condition", "lower", "upper"])
    differences = difference_table(run.scores, "arm").drop(columns=["lower", "upper"])
    # A table cannot say what run it came from, so only the whole frozen study has the plain name.
    stage = "" if run.plan.status == "frozen" else f"{run.plan.status}-"
    stem = f"{stage}{'partial-' * (not run.complete)}summary"
    tables = {
        f"{stem}.csv": _short_csv(figures),
        f"{stem}-differences.csv": _short_csv(differences),
    }
    digests = [sha256(text.encode()) for text in tables.values()]
    overview = _rounded(plain(_overview(run))) | {"table_digests": digests}
    return {f"{stem}.json": _sealed(overview), **tables}


def _sealed(overview: dict[str, Any]) -> str:
    """With a digest of the rest, by which a later summary knows that nobody has edited this one."""
    seal = {"summary_digest": sha256(json.dumps(overview).encode())}
    return json.dumps(overview | seal, indent=1, ensure_ascii=False) + "\n"


def _as_written(summary: bytes) -> list[str]:
    """The digests of an earlier summary's files, as cjlink wrote them."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        overview = json.loads(summary)
        del overview["summary_digest"]
        unedited = _sealed(overview).encode() == summary
        return [*overview["table_digests"], *[sha256(summary)] * unedited]
    return []


def _short_csv(table: pd.DataFrame) -> str:
    scored = table[table["n"] > 0]
    return csv_text(scored.assign(**{k: scored[k].map(_rounded) for k in ("value", "mcse")}))


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        measured = ("value", "mcse", "difference", "phase_a", "links")
        return {
            key: _rounded(entry) if key in measured or isinstance(entry, dict | list) else entry
            for key, entry in value.items()
        }
    if isinstance(value, list):
        return [_rounded(entry) for entry in value]
    return float(f"{value:.{_SUMMARY_DIGITS}g}") if isinstance(value, float) else value


def write_summary(run: StudyRun, folder: Path) -> list[str]:
    """Write the summary files, and return their names. Another run's are refused."""
    files = summary_files(run)
    first = folder / next(iter(files))
    # An amendment's summary also names its parent's digest, under another key.
    identity = f'"digest": "{run.plan.study.digest}"'.encode()
    with refusing_os_errors(folder, "written", "Name another folder."):
        earlier = first.read_bytes() if first.is_file() else b""
        if identity not in earlier and (
            there := [name for name in files if (folder / name).exists()]
        ):
            cause = f"It holds a {there[0]} that is not this run's."
            raise InputError(cause, "Move that away, or name another folder.", folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            write_file(folder / name, text.encode(), _as_written(earlier))
    return list(files)
