"""The programs and cases behind lit's GoogleTest shards.

How lit shards a program depends on the number of processors, so a shard is no lasting name for a
result. Its cases are.
"""

from __future__ import annotations

import subprocess
from typing import Any

import lit.formats

seen: set[tuple[int, str]] = set()
listed: dict[str, list[str]] = {}


def describe(shard: Any, lit_config: Any) -> dict[str, Any]:
    """The program, for the runner to run; or the shard's cases, if the format has its own way."""
    is_whole = not getattr(lit_config, "gtest_sharding", True)
    parts = shard.path_in_suite if is_whole else shard.path_in_suite[:-2]
    name = "/".join(part for part in parts if part)
    test_format = shard.config.test_format
    if type(test_format).execute is lit.formats.GoogleTest.execute:
        key = (id(shard.suite), name)
        is_first = key not in seen
        seen.add(key)
        command = [str(word) for word in test_format.prepareCmd([shard.file_path])]
        return {"googletest": {"name": name, "command": command, "is_first_shard": is_first}}
    if shard.file_path not in listed:
        listed[shard.file_path] = list_cases(shard)
    index, count = (0, 1) if is_whole else map(int, shard.path_in_suite[-2:])
    return {"cases": [f"{name}/{case}" for case in listed[shard.file_path][index::count]]}


def list_cases(shard: Any) -> list[str]:
    command = [shard.file_path, "--gtest_list_tests", "--gtest_filter=-*DISABLED_*"]
    command = shard.config.test_format.prepareCmd(command)
    output = subprocess.check_output(command, env=shard.config.environment)
    names, fixture = [], ""
    for line in output.decode(errors="replace").splitlines():
        name = line.partition("#")[0].strip()
        if line.startswith("  "):
            names.append(f"{fixture}/{name}")
        elif name.endswith("."):
            fixture = name[:-1]
    return names
