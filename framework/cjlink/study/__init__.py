"""Preregistered studies: a frozen protocol, its replications, and the decision that follows."""

from cjlink.study.freezing import freeze_study
from cjlink.study.record import StudyRun, load_study_run
from cjlink.study.runner import run_study
from cjlink.study.verification import verify_study_run

__all__ = ["StudyRun", "freeze_study", "load_study_run", "run_study", "verify_study_run"]
