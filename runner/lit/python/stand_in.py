#!/usr/bin/env python3
"""Stands in for lit, as CMake's LLVM_EXTERNAL_LIT or LLVM_LIT. It becomes `harness lit`."""

import importlib.util
import os
import sys

HARNESS = "/path/to/harness"

if __name__ == "__main__":
    # This file may itself be called lit.py.
    del sys.path[0]
    if importlib.util.find_spec("lit") is not None:
        os.environ.setdefault("HARNESS_PYTHON", sys.executable)
    # Where this file has taken the place of a build's llvm-lit, that script lies beside it.
    original = os.path.realpath(__file__) + ".original"
    options = ["--llvm-lit", original] if os.path.exists(original) else []
    try:
        os.execv(HARNESS, [HARNESS, "lit", *options, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"cannot start {HARNESS}: {error}")
