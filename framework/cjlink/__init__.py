"""Put separately judged sets of work on one scale, under a frozen study contract."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cjlink.errors import CheckError as CheckError
    from cjlink.errors import InputError as InputError
    from cjlink.evidence import read_judgements as read_judgements
    from cjlink.kernel.contract import load_contract as load_contract
    from cjlink.model import hookimpl as hookimpl
    from cjlink.workflows.equate import btl as btl
    from cjlink.workflows.equate import btl_equate as btl_equate
    from cjlink.workflows.equate.bank import Bank as Bank
    from cjlink.workflows.link.findings import verify_link_session as verify_link_session
    from cjlink.workflows.link.fit import fit_link as fit_link
    from cjlink.workflows.link.predict import predict_link as predict_link
    from cjlink.workflows.link.reanalysis import reanalyse_link_session as reanalyse_link_session
    from cjlink.workflows.link.sessions import load_link_session as load_link_session
    from cjlink.workflows.link.sessions import probe_link_session as probe_link_session
    from cjlink.workflows.link.sessions import resume_link_session as resume_link_session
    from cjlink.workflows.link.sessions import set_spoke_status as set_spoke_status
    from cjlink.workflows.link.sessions import start_link_session as start_link_session
    from cjlink.workflows.rubric import fit_rubric as fit_rubric
    from cjlink.workflows.rubric import load_reference as load_reference
    from cjlink.workflows.rubric import prepare_link_input as prepare_link_input
    from cjlink.workflows.rubric import (
        prepare_linked_rubric_reference as prepare_linked_rubric_reference,
    )
    from cjlink.workflows.rubric import transport_rubric as transport_rubric
    from cjlink.workflows.study import freeze_study as freeze_study
    from cjlink.workflows.study import load_study_run as load_study_run
    from cjlink.workflows.study import run_study as run_study

# Each name is imported on first use, so that `cjlink --help` loads no numerics.
_HOMES = {
    "workflows.equate": ["btl", "btl_equate"],
    "errors": ["CheckError", "InputError"],
    "evidence": ["read_judgements"],
    "kernel.contract": ["load_contract"],
    "workflows.link.fit": ["fit_link"],
    "workflows.link.predict": ["predict_link"],
    "model": ["hookimpl"],
    "workflows.equate.bank": ["Bank"],
    "workflows.rubric": [
        "fit_rubric",
        "load_reference",
        "prepare_link_input",
        "prepare_linked_rubric_reference",
        "transport_rubric",
    ],
    "workflows.link.reanalysis": ["reanalyse_link_session"],
    "workflows.link.sessions": [
        "load_link_session",
        "probe_link_session",
        "resume_link_session",
        "set_spoke_status",
        "start_link_session",
    ],
    "workflows.link.findings": ["verify_link_session"],
    "workflows.study": ["freeze_study", "load_study_run", "run_study"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'cjlink' has no attribute {name!r}")
        return getattr(import_module(f"cjlink.{_HOME_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
