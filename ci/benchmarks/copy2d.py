#!/usr/bin/env python3
"""20,000 distinct small 2D copies on an NVIDIA GPU, beside lit and a bare C loop."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

from measuring import HARNESS, LIT, LIT_CONFIG, Command, benchmark, matrix, medians, write_suite

WIDTHS, HEIGHTS, PADDINGS = range(1, 51), range(1, 21), range(50, 70)
CASES = list(itertools.product(WIDTHS, HEIGHTS, PADDINGS))
SAMPLE = CASES[:: len(CASES) // 40]
COPY = "copy2d --src device --dst device --width {} --height {} --src-pitch {} --dst-pitch 72"

if not (shutil.which("nvidia-smi") and shutil.which("nvcc")):
    print("left out: it needs an NVIDIA GPU and nvcc")
    sys.exit()

loop = Path(__file__).with_suffix(".c").resolve()
with benchmark() as targets:
    subprocess.run(["nvcc", "-O2", str(loop), "-o", "loop", "-lcuda", "-cudart=none"], check=True)
    axes = matrix("w", WIDTHS) + matrix("h", HEIGHTS) + matrix("p", PADDINGS)
    script = axes + "# RUN: %{check} " + COPY.format("%{w}", "%{h}", "%{p}")
    write_suite("ours", {"harness.toml": ""}, [script])
    scripts = [f"# RUN: {HARNESS} check --device cuda:0 {COPY.format(*case)}" for case in SAMPLE]
    write_suite("lit", {"lit.cfg.py": LIT_CONFIG}, scripts)
    ours = [HARNESS, "run", "ours", "--device", "cuda:0", "--junit", "ours.xml"]
    theirs = [LIT, "lit", "--xunit-xml-output", "lit.xml"]
    costs = medians(
        {
            "harness": Command(ours, f"{len(CASES)} PASS"),
            "C loop": Command(["./loop"], f"{len(CASES)} right"),
        }
    )
    costs |= medians({"lit, 40 of the cases": Command(theirs, f"Passed: {len(SAMPLE)}")}, rounds=3)
    rate = len(CASES) / costs["harness"].seconds
    lit_rate = len(SAMPLE) / costs["lit, 40 of the cases"].seconds
    print(f"cases a second: harness {rate:,.0f}, lit {lit_rate:.1f}")
    targets.at_least("times lit's cases a second", rate / lit_rate, 1000)
    share = costs["C loop"].seconds / costs["harness"].seconds
    targets.at_least("share of the C loop's speed", share, 0.75)
