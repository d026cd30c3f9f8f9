"""Preregistered studies: a frozen protocol, its replications, and the decision that follows."""

from cjlink.workflows.study.findings import verify_study_run
from cjlink.workflows.study.freezing import freeze_study
from cjlink.workflows.study.result import StudyRun, load_study_run
from cjlink.workflows.study.run import run_study

__all__ = ["StudyRun", "freeze_study", "load_study_run", "run_study", "verify_study_run"]
