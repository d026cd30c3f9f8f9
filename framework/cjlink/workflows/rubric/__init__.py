"""Grade a hub once, freeze it, and carry its rubric to each cohort that is linked to it."""

from cjlink.workflows.link.joining import prepare_link_input
from cjlink.workflows.link.reference_record import load_reference, verify_reference
from cjlink.workflows.rubric.fit import RubricFit, fit_rubric
from cjlink.workflows.rubric.result import LabelCheck, Transport
from cjlink.workflows.rubric.run import prepare_linked_rubric_reference
from cjlink.workflows.rubric.transport import transport_rubric

__all__ = [
    "LabelCheck",
    "RubricFit",
    "Transport",
    "fit_rubric",
    "load_reference",
    "prepare_link_input",
    "prepare_linked_rubric_reference",
    "transport_rubric",
    "verify_reference",
]
