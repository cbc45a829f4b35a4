"""The core's log reaches `logging`, and is silent unless a program asks for it."""

import asyncio
import logging
import os
import threading

import pytest
from hive_core import LockTimeoutError
from hive_core.aio import AsyncTeam
from support import locked, python


def leave_a_stale_lock(team):
    lock = f"{team.inbox('bob').path}.lock"
    os.mkdir(lock)
    os.utime(lock, (0, 0))


def test_waits_takeovers_and_mends_are_logged_without_the_text(team, caplog):
    caplog.set_level(logging.DEBUG, "hive_core")
    with locked(team.inbox("bob").path), pytest.raises(LockTimeoutError):
        team.send("bob", "secret", timeout=0.1)
    leave_a_stale_lock(team)
    asyncio.run(AsyncTeam(team).send("bob", "secret"))
    (team.path / "config.json").write_text("")
    team.send("bob", "secret")

    assert {(record.name, record.levelname, record.message[:6]) for record in caplog.records} >= {
        ("hive_core.locks", "DEBUG", "waited"),
        ("hive_core.locks", "WARNING", "took o"),
        ("hive_core.config", "WARNING", "mended"),
    }
    assert "secret" not in caplog.text


@pytest.mark.parametrize(
    "setup", ["pass", "import logging", "import logging as l; l.basicConfig()"]
)
def test_nothing_is_printed_unless_logging_is_configured(setup, hive, team):
    leave_a_stale_lock(team)
    code = f"{setup}; import hive_core; hive_core.Hive().team('crew').send('bob', 'hi')"
    done = python(code, root=hive.root)
    assert done.returncode == 0
    assert ("stale lock" in done.stderr) if "basicConfig" in setup else (done.stderr == "")


def test_a_read_that_mends_a_file_takes_no_lock_where_signal_handlers_run(team, caplog):
    team.config()
    config = team.path / "config.json"
    config.write_text(config.read_text() + "\n  ]\n}")
    os.utime(config, (0, 0))
    assert team.member("bob").name == "bob"
    assert [record.thread != threading.get_ident() for record in caplog.records] == [True]
