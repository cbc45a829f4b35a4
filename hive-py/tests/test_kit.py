"""What is particular to the test kit in Python."""

import os
import signal

import pytest
from hive_core import Hive, TeammateTerminated
from support import PATIENCE, python


def test_the_fixture_is_the_default_root(hive_scratch):
    assert Hive().root == hive_scratch.path
    hive_scratch.fake_agent("bob").say("Done")
    lead = Hive().create_team("ops").as_lead()
    lead.spawn("bob", prompt="Go", program="/no/such/program")
    assert lead.receive(timeout=PATIENCE)[0].payload.result == "Done"


def test_killing_a_fake_is_a_crash_of_that_agent_alone(hive_scratch):
    lead = Hive().create_team("ops").as_lead()
    bob = lead.spawn("bob", prompt="Go", program="/no/such/program")
    assert bob.pid != os.getpid()
    os.kill(bob.pid, signal.SIGTERM)
    assert isinstance(lead.receive(timeout=PATIENCE)[0].payload, TeammateTerminated)


def test_another_process_starts_no_client_under_a_scratch_root(hive_scratch):
    Hive().create_team("ops")
    code = "import hive_core; hive_core.Hive().team('ops').as_lead().spawn('bob', program='claude')"
    assert "its fake agents are in another process" in python(code, root=hive_scratch.path).stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_forked_child_leaves_the_root_to_its_parent():
    done = python("""
import os, hive_core
scratch = hive_core.ScratchRoot()
if os.fork() == 0:
    scratch.close()
    os._exit(0)
assert os.wait()[1] == 0 and scratch.path.exists()
""")
    assert done.returncode == 0, done.stderr
