#!/usr/bin/env python3
"""2,000 small CUDA GoogleTest cases, beside the bare program and Mesa's gtest-runner.

GTEST_RUNNER names a gtest-runner that is there already.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from measuring import CORES, HARNESS, Command, benchmark, medians

if not (shutil.which("nvidia-smi") and shutil.which("nvcc")):
    print("left out: it needs an NVIDIA GPU and nvcc")
    sys.exit()

source = Path(__file__).with_suffix(".cpp").resolve()
if not (peer := os.environ.get("GTEST_RUNNER")):
    subprocess.run([source.parents[1] / "setup", "deqp-runner", "test-frameworks"], check=True)
    peer = f"{os.environ['HARNESS_TOOLS']}/deqp-runner/bin/gtest-runner"


def times(ours: str, theirs: str, status: int) -> tuple[float, float]:
    """The seconds of harness, and of gtest-runner with its best number of jobs."""
    words = [HARNESS, "run", "--format", "googletest", "copies", "--device", "cuda:0"]
    commands = {"harness": Command(words, ours, status)}
    for jobs in sorted({1, 2, 4, CORES}):
        words = [str(peer), "run", "--gtest", "./copies", "--output", "peer", "-j", str(jobs)]
        commands[f"gtest-runner -j{jobs}"] = Command(words, theirs, status)
    first, *others = (cost.seconds for cost in medians(commands, rounds=3).values())
    return first, min(others)


with benchmark() as targets:
    libraries = ["-lgtest_main", "-lgtest", "-lcuda", "-cudart=none"]
    subprocess.run(["nvcc", "-std=c++17", "-O1", source, "-o", "copies", *libraries], check=True)
    bare = medians({"the program": Command(["./copies"], "2000 tests.")})["the program"].seconds
    ours, theirs = times("2000 PASS", "Pass: 2000", 0)
    targets.at_most("times the bare program's time", ours / bare, 2)
    targets.at_least("times as fast as gtest-runner", theirs / ours, 1.5)
    print("with ten crashes")
    os.environ["CRASH"] = "1"
    ours, theirs = times("1990 PASS, 10 FAIL", "Crash: 10", 1)
    targets.at_least("times as fast as gtest-runner, with ten crashes", theirs / ours, 1)
