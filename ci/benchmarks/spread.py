#!/usr/bin/env python3
"""--spread over four equal devices, beside one of them.

The devices come from an inventory and the tests only sleep, so this measures the scheduler.
"""

import json
from pathlib import Path

from measuring import HARNESS, Command, benchmark, medians, write_suite

with benchmark() as targets:
    cards = [{"id": f"hip:{n}", "type": "gpu", "name": "card", "uuid": str(n)} for n in range(4)]
    Path("cards.json").write_text(json.dumps({"format": 1, "devices": cards}))
    tests = [f"# RUN: %{{run}} sleep 0.{5 + n % 11:02}" for n in range(100)]
    write_suite("suite", {"harness.toml": ""}, tests)
    words = [HARNESS, "run", "suite", "--inventory", "cards.json", "-j4"]
    one, four = medians(
        {
            "one device": Command([*words, "--device", "hip:0"], "100 PASS"),
            "--spread over four": Command([*words, "--spread"], "100 PASS"),
        },
        rounds=3,
    ).values()
    targets.at_most("share of one device's time", four.seconds / one.seconds, 0.3)
