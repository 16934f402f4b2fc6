#!/usr/bin/env python3
"""A run of 1,000,000 checks on host beside one of 100,000, and a test that prints 1 GB."""

from measuring import HARNESS, Command, benchmark, matrix, medians, write_suite

COPY = "%{check} copy2d --src device --dst host --width %{w} --height %{h}"
TEST = matrix("w", range(1, 51)) + matrix("h", range(1, 21)) + f"# RUN: {COPY}"


def run(suite: str, tests: list[str], results: int) -> Command:
    write_suite(suite, {"harness.toml": ""}, tests)
    words = [HARNESS, "run", suite, "--device", "host:0", "--junit", "junit.xml"]
    return Command(words, f"{results} PASS")


with benchmark() as targets:
    costs = medians(
        {
            "100,000 results": run("small", [TEST] * 100, 100_000),
            "1,000,000 results": run("large", [TEST] * 1000, 1_000_000),
            "1 GB of output": run("flood", ["# RUN: head -c 1000000000 /dev/zero"], 1),
        },
        rounds=3,
    )
    small, large, flood = costs.values()
    targets.at_most("times the time for ten times the results", large.seconds / small.seconds, 11)
    targets.at_most("MB for 1,000,000 results", large.megabytes, 400)
    targets.at_most("MB while a test prints 1 GB", flood.megabytes, 100)
