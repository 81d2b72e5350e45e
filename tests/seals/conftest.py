import pytest
from sealing import Custodian


@pytest.fixture
def custodian(team):
    """Keys and a labelled test set in a folder of their own, beside the team's clone."""
    return Custodian(team.folder / "custodian")
