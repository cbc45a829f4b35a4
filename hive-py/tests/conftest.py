import pytest
from hive_core import Hive
from snippets import snippets
from support import needs_peers, needs_stub_client


def pytest_collection_modifyitems(items):
    """Marks the manual's snippets by what they call."""
    code = snippets("python") | snippets("js")
    for item in items:
        if item.path.name == "test_snippets.py" and hasattr(item, "callspec"):
            for call, mark in (".peer(", needs_peers), (".spawn(", needs_stub_client):
                if call in code.get(item.callspec.id, ""):
                    item.add_marker(mark)


@pytest.fixture
def hive(tmp_path):
    return Hive(tmp_path.resolve() / "root", durability="off")


@pytest.fixture
def team(hive):
    team = hive.create_team("crew")
    team.add_member("bob")
    return team
