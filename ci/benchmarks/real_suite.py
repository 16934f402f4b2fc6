#!/usr/bin/env python3
"""A lit suite of your choice, named by $LIT_SUITE, beside lit. Its tools must be on the PATH."""

import os
import re
import subprocess
import sys

from measuring import CORES, HARNESS, LIT, Command, benchmark, medians

if "LIT_SUITE" not in os.environ:
    print("left out: set LIT_SUITE to a suite's folder")
    sys.exit()

suite = [os.path.abspath(os.environ["LIT_SUITE"]), f"-j{CORES}"]
with benchmark() as targets:
    # This run warms the caches, and says what the others must find too.
    first = subprocess.run([LIT, *suite, "-s"], capture_output=True, text=True, check=False)
    passed = re.search(r"Passed *: +(\d+)", first.stdout)
    if not passed:
        sys.exit(f"no test passes under lit:\n{first.stdout}{first.stderr}")
    status, ours = first.returncode, f" {passed[1]} PASS"
    commands = {
        "lit": Command([LIT, *suite, "-s"], passed[0], status),
        "harness": Command([HARNESS, "run", *suite], ours, status),
        "built-in FileCheck": Command(
            [HARNESS, "run", *suite, "--builtin-filecheck"], ours, status
        ),
    }
    costs = medians(commands)
    for name in ["harness", "built-in FileCheck"]:
        targets.at_least(
            f"{name}, times lit's speed", costs["lit"].seconds / costs[name].seconds, 1
        )
