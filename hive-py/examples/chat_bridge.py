"""Bridge a team and a chat, here the terminal. After a restart it goes on where it stopped."""

import sys
import threading
from pathlib import Path

from hive_core import Hive


def send_typed_lines(team: str) -> None:
    with open(0, closefd=False) as lines:  # A thread that waits on `sys.stdin` aborts the exit.
        for line in filter(None, map(str.strip, lines)):
            hive.team(team).send("team-lead", line)


name = sys.argv[1] if len(sys.argv) == 2 else sys.exit("usage: chat_bridge.py TEAM")
hive = Hive()
journal, posted, draft = (Path(f"{name}.{suffix}") for suffix in ("jsonl", "seq", "tmp"))
if not journal.exists():
    hive.team(name).timeline(journal=journal).close()
threading.Thread(target=send_typed_lines, args=[name], daemon=True).start()
for entry in hive.resume_timeline(journal, int(posted.read_text()) if posted.exists() else 0):
    if entry.kind == "message" and not entry.message.is_control:
        print(f"{entry.member} to {entry.message.recipient}: {entry.message.text!r}", flush=True)
    draft.write_text(str(entry.seq))
    draft.replace(posted)
