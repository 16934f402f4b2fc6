#!/usr/bin/env python3
"""Six functions at all 2^32 floats on an NVIDIA GPU through OpenCL, beside OpenCL-CTS.

BRUTEFORCE names the test_bruteforce program of OpenCL-CTS, which no distribution packages. Set
CL_PLATFORM_INDEX if NVIDIA's is not the first OpenCL platform.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from measuring import HARNESS, Command, benchmark, run

FUNCTIONS = ["sin", "cos", "exp", "exp2", "log", "atan"]
SUITE = Path("suites/builtins/sweep/every-float.test").resolve()
# Scalar floats only: no double, no half and no relaxed math.
SCALAR_FLOATS = ["-1", "-d", "-r"]


def ours() -> tuple[float, dict[str, float]]:
    words = [HARNESS, "run", str(SUITE), "--device", "opencl:gpu", "--feature", "long-tests"]
    words += ["--filter", f"function=({'|'.join(FUNCTIONS)})]", "--json", "sweep.json"]
    seconds = run(Command(words, f"{len(FUNCTIONS)} PASS")).seconds
    results = json.loads(Path("sweep.json").read_text())["results"]
    return seconds, {
        it["case"].removeprefix("function="): it["metrics"]["worst-error"]["value"]
        for it in results
    }


def theirs(program: str) -> tuple[float, dict[str, float]]:
    start = time.perf_counter()
    words = [program, *SCALAR_FLOATS, *FUNCTIONS, "CL_DEVICE_TYPE_GPU"]
    output = subprocess.run(words, capture_output=True, text=True, check=False).stdout
    seconds = time.perf_counter() - start
    worst = re.findall(r"(\w+)\s+fp32.*?passed\s+([\d.]+) @", output, re.DOTALL)
    if len(worst) != len(FUNCTIONS):
        sys.exit(f"{' '.join(words)} did not do its work:\n{output[-3000:]}")
    return seconds, {name: float(error) for name, error in worst}


if not shutil.which("nvidia-smi") or "BRUTEFORCE" not in os.environ:
    print("left out: it needs an NVIDIA GPU, and OpenCL-CTS's test_bruteforce in $BRUTEFORCE")
    sys.exit(0)

bruteforce = os.path.abspath(os.environ["BRUTEFORCE"])
with benchmark() as targets:
    os.environ["CUDA_CACHE_PATH"] = os.path.abspath("cache")
    our_seconds, our_errors = ours()
    print(f"harness: {our_seconds:.2f} s, {our_errors}")
    their_seconds, their_errors = theirs(bruteforce)
    print(f"test_bruteforce: {their_seconds:.2f} s, {their_errors}")
    targets.at_least("times as fast as test_bruteforce", their_seconds / our_seconds, 30)
    # It prints two decimals.
    gap = max(abs(our_errors[name] - their_errors[name]) for name in FUNCTIONS)
    targets.at_most("largest difference between the worst errors, in ULP", gap, 0.01)
