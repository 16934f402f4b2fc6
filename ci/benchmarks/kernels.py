#!/usr/bin/env python3
"""Different kernel tests a second on an NVIDIA GPU, with default options and cold caches.

The baseline is one job, where each test compiles while it holds the GPU.
It runs a tenth of the tests.
"""

import os
import shutil
import sys

from measuring import CORES, HARNESS, Command, benchmark, run, write_suite

TESTS = 600


def kernel_test(number: int) -> str:
    """No two are the same. Each is compiled for the GPU, and for its reference, the host."""
    return f"""// RUN: %{{launch}} --range 256 --group 64 --arg in=random --agree
kernel void k(global const uint *in, global uint *out) {{
  local uint tile[64];
  uint me = get_local_id(0), sum = {number};
  tile[me] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = 0; i < {number % 7 + 2}; i++)
    sum = rotate(sum, {number % 31}u) ^ tile[(me + i * {number % 13 + 1}) % 64];
  out[get_global_id(0)] = sum;
}}
"""


def rate(name: str, tests: int, options: list[str]) -> float:
    write_suite(name, {"harness.toml": ""}, [kernel_test(n) for n in range(tests)])
    os.environ["CUDA_CACHE_PATH"] = os.path.abspath(f"{name}-cache")
    cost = run(Command([HARNESS, "run", name, "--device", "cuda:0", *options], f"{tests} PASS"))
    print(f"{name}: {tests} tests in {cost.seconds:.1f} s, {tests / cost.seconds:.1f} a second")
    return tests / cost.seconds


if not shutil.which("nvidia-smi"):
    print("left out: it needs an NVIDIA GPU")
    sys.exit(0)

with benchmark() as targets:
    rate("one-job", TESTS // 10, ["-j1"])
    by_default = rate("default", TESTS, [])
    targets.at_least(f"tests a second on {CORES} cores", by_default, 2.5 * min(CORES, 16))
