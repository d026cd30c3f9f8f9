import pytest

from tests.workflows.reanalysis.raw import write_files


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("raw"))
    return folder
