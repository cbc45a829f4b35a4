"""Store a team's timeline, as an app would: `consumer.py ROOT TEAM JOURNAL STORE`.

It can be killed at any moment. The store has a line for each entry, and says where to go on.
"""

import json
import sys
from pathlib import Path

from hive_core import Hive

root, team, journal, store = sys.argv[1:]
hive, stored = Hive(root), Path(store).read_text().splitlines()
if stored:
    timeline = hive.resume_timeline(journal, after=json.loads(stored[-1])["seq"])
else:
    timeline = hive.team(team).timeline(journal=journal)
with timeline, open(store, "ab", buffering=0) as file:
    for entry in timeline:
        file.write(json.dumps(entry.to_dict()).encode() + b"\n")
