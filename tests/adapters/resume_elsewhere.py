"""Answers a paused run from a process of its own: HOST FOLDER STORE ANSWER PAUSES."""

import json
import sys
from pathlib import Path

from hosts import discover
from office import MAIL, Rules, office, ruled_guard

if __name__ == "__main__":
    name, folder, store, answer, pauses = sys.argv[1:]
    host = discover()[0][name]
    script = office(MAIL, calls_so_far=100)
    guard = ruled_guard(Rules(pauses.split()), store=store or None)
    agent = host.build(script, guard, Path(folder))
    with host.within(guard):
        waiting = agent.answer([answer == "approve"], "c1")
    print(json.dumps({"ran": [call.name for call in script.ran], "waiting": len(waiting)}))
