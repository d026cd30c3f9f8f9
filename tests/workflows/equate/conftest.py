import pytest

from cjlink.kernel import contract


@pytest.fixture
def _standard_2(monkeypatch):
    """For a test of the first versions of the plugins, which that contract still names."""
    monkeypatch.setattr(contract, "DEFAULT_CONTRACT", "standard@2")
