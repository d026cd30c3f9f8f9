"""Grade a hub once, freeze it, and carry its rubric to each cohort that is linked to it."""

from cjlink.rubric.fit import RubricFit, fit_rubric
from cjlink.rubric.joining import prepare_link_input
from cjlink.rubric.reference import prepare_linked_rubric_reference
from cjlink.rubric.result import LabelCheck, Transport
from cjlink.rubric.stored import load_reference, verify_reference
from cjlink.rubric.transport import transport_rubric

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
