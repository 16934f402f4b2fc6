#!/usr/bin/env python3
"""5,000 tests that each start one trivial process, beside lit, xargs and a bare C loop."""

import subprocess
from pathlib import Path

from measuring import CORES, HARNESS, LIT, LIT_CONFIG, Command, benchmark, medians, write_suite

TESTS = ["# RUN: /bin/true\n"] * 5000

floor = Path(__file__).with_suffix(".c").resolve()
with benchmark() as targets:
    subprocess.run(["cc", "-O2", "-pthread", str(floor), "-o", "floor"], check=True)
    write_suite("ours", {"harness.toml": ""}, TESTS)
    write_suite("lit", {"lit.cfg.py": LIT_CONFIG}, TESTS)
    jobs, passed = f"-j{CORES}", f"Passed: {len(TESTS)}"
    costs = medians(
        {
            "harness": Command([HARNESS, "run", "ours", jobs, "--device", "host"], "5000 PASS"),
            "harness lit": Command([HARNESS, "lit", "lit", "-s", jobs], passed),
            "lit": Command([LIT, "lit", "-s", jobs], passed),
            "C loop": Command(["./floor", str(len(TESTS)), str(CORES)], "5000 passed"),
            "xargs": Command(["sh", "-c", f"seq {len(TESTS)} | xargs -n1 -P{CORES} /bin/true"]),
        }
    )
    seconds = {name: cost.seconds for name, cost in costs.items()}
    targets.at_least("times lit's speed", seconds["lit"] / seconds["harness"], 3)
    targets.at_least("the same, on lit's own suite", seconds["lit"] / seconds["harness lit"], 2.5)
    targets.at_most("times xargs's time", seconds["harness"] / seconds["xargs"], 1.25)
