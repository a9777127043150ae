"""Python's side of the benchmark. Each line asks for a turn of a job; a job's first line also describes it."""

import json
import os
import runpy
import sys
import time
from pathlib import Path

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

jobs = {}
for line in sys.stdin.buffer:
    turn = json.loads(line)
    if "job" in turn:
        measure = runpy.run_path(str(Path(__file__).parent / "measures" / f"{turn['measure']}.py"))
        jobs[turn["id"]] = measure["prepare"](**turn["job"])
    call = jobs[turn["id"]]
    start = time.perf_counter()
    for number in range(turn["first"], turn["first"] + turn["calls"]):
        output = call(number)
    milliseconds = (time.perf_counter() - start) * 1000
    print(json.dumps({"milliseconds": milliseconds, "output": output}), flush=True)
