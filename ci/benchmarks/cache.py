#!/usr/bin/env python3
"""The build cache: a first and a second run, beside lit and a run without it.

The suite is 30 small C++ programs. $CACHE_SUITE names a lit suite of your own in their place, such
as SYCL tests with DPC++ on the PATH.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from measuring import CORES, HARNESS, LIT, LIT_CONFIG, Command, benchmark, medians, write_suite

PROGRAM = """// RUN: c++ -O1 -xc++ %s -o %t
// RUN: %t
#include <regex>
int main() { return !std::regex_match("NUMBER", std::regex("[0-9]+")); }
"""


def verdicts(report: str) -> dict[str, str]:
    results = json.loads(Path(report).read_text())["results"]
    return {result["test"]: result["verdict"] for result in results}


own = os.environ.get("CACHE_SUITE")
suite = [os.path.abspath(own) if own else "suite", f"-j{CORES}"]
with benchmark() as targets:
    if not own:
        tests = [PROGRAM.replace("NUMBER", str(number)) for number in range(30)]
        write_suite("suite", {"lit.cfg.py": LIT_CONFIG}, tests)
    # This run warms the system's caches, and says what the others must find too.
    first = subprocess.run([LIT, *suite], capture_output=True, text=True, check=False)
    lines = re.findall(r"^([A-Z]+): .*? :: (.*) \(\d+ of \d+\)$", first.stdout, re.MULTILINE)
    wanted = {test: verdict for verdict, test in lines}
    if "PASS" not in wanted.values():
        sys.exit(f"no test passes under lit:\n{first.stdout}{first.stderr}")
    status, run = first.returncode, [HARNESS, "run", *suite]
    empty = ["sh", "-c", 'rm -rf cache && exec "$@"', "sh"]
    commands = {
        "lit": Command([LIT, *suite], "Passed", status),
        "no cache": Command(run, "PASS", status),
        "first run": Command([*empty, *run, "--cache=cache", "--json=1.json"], "0 reused", status),
        "second run": Command([*run, "--cache=cache", "--json=2.json"], "reused", status),
    }
    costs = {name: cost.seconds for name, cost in medians(commands, rounds=3).items()}
    targets.judge("the verdicts are lit's", verdicts("1.json") == verdicts("2.json") == wanted)
    targets.at_least("second run, times lit's speed", costs["lit"] / costs["second run"], 10)
    targets.at_most("first run, over no cache", costs["first run"] / costs["no cache"], 1.05)
