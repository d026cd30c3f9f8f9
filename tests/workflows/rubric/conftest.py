import pytest

from cjlink import start_link_session
from cjlink.workflows.link.reading import prepare_link_input
from cjlink.workflows.rubric.run import prepare_linked_rubric_reference
from tests.workflows.rubric.cohorts import LEVELS, simulated


@pytest.fixture(scope="package")
def data():
    return simulated()


@pytest.fixture(scope="package")
def reference(data):
    return prepare_linked_rubric_reference(data.hub_rows, data.hub_labels, levels=LEVELS)


@pytest.fixture(scope="package")
def links(data, reference):
    link_input = prepare_link_input(data.new_rows, reference=reference)
    session = start_link_session(link_input, ["E1", "E2", "E3-MAP", "E3-EP"])
    return {link.estimator: link for link in session.links}
