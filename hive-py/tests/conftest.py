import pytest
from hive_core import Hive


@pytest.fixture
def hive(tmp_path):
    return Hive(tmp_path.resolve() / "root", durability="off")


@pytest.fixture
def team(hive):
    team = hive.create_team("crew")
    team.add_member("bob")
    return team
