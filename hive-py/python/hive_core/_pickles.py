"""Keeps old pickles loading. A pickle names its class's module, and these modules are gone."""

import sys

FORMER_MODULES = (
    "_background",
    "_doctor",
    "_events",
    "_participants",
    "_payloads",
    "_relay",
    "_story",
    "_values",
)

sys.modules.update({f"hive_core.{name}": sys.modules["hive_core"] for name in FORMER_MODULES})
