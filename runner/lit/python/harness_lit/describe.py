"""Suites, configs and tests as data. Each suite, config and substitution is given once."""

from __future__ import annotations

import os
import re
import resource
import sys
import types
from collections.abc import Callable
from typing import Any

import lit.formats
import lit.Test
import lit.TestRunner

from . import adapt, googletest, patterns, sycl

PROGRAM = re.compile(r"/[^\s'\"]*/(?:FileCheck|filecheck)[-.0-9]*(?![^\s'\"])")


def machinery() -> list[object]:
    """What a config is free to change behind a ShTest: lit's code, and what programs inherit."""
    owners = (lit.TestRunner, lit.Test.Test, lit.formats.ShTest)
    code = [value for owner in owners for value in vars(owner).values() if callable(value)]
    kinds = [kind for name, kind in vars(resource).items() if name.startswith("RLIMIT_")]
    mask = os.umask(0o077)
    os.umask(mask)
    return [*code, *map(resource.getrlimit, kinds), mask]


class Description:
    """Make it before the configs are read."""

    def __init__(
        self, lit_config: Any, request: dict[str, Any], show_progress: Callable[[], None]
    ) -> None:
        self.lit_config = lit_config
        self.show_progress = show_progress
        self.request = request
        self.untouched = machinery()
        self.values_are_literal = lit.TestRunner.applySubstitutions(["a"], [("a", r"\\")]) == [
            r"\\"
        ]
        self.suites: dict[Any, int] = {}
        self.configs: list[dict[str, Any]] = []
        self.substitutions: list[dict[str, Any]] = []
        self.config_numbers: dict[tuple[int, int], int] = {}
        self.substitution_numbers: dict[tuple[object, type, str], int] = {}

    def of(self, tests: list[Any]) -> dict[str, Any]:
        described = [self.test(test) for test in tests]
        groups = self.lit_config.parallelism_groups.items()
        return {
            "python": sys.executable,
            "package": os.path.dirname(os.path.abspath(lit.TestRunner.__file__)),
            "version": list(lit.__versioninfo__),
            "has_folder_substitution": has_folder_substitution(),
            "warnings": self.lit_config.numWarnings,
            "per_test_coverage": getattr(self.lit_config, "per_test_coverage", False),
            "groups": {str(name): size for name, size in groups if size is not None},
            "suites": [suite_of(suite) for suite in self.suites],
            "substitutions": self.substitutions,
            "configs": self.configs,
            "tests": described,
        }

    def test(self, test: Any) -> tuple[int, str, dict[str, Any] | None]:
        """The number of its config, its name, and whatever sets it apart from the usual."""
        config = test.config
        key = (id(test.suite), id(config))
        if key not in self.config_numbers:
            self.config_numbers[key] = len(self.configs)
            self.configs.append(self.config(test.suite, config))
        special: dict[str, Any] = {}
        if callable(config.parallelism_group):
            special["group"] = group_name(config.parallelism_group(test))
        if test.file_path:
            special["file"] = str(test.file_path)
        if getattr(test, "gtest_json_file", None) and self.request["list_cases"]:
            special.update(googletest.describe(test, self.lit_config))
        if self.request["list_cases"] and sycl.is_split_by_device(config):
            special.update(sycl.ask(test, self.lit_config))
            self.show_progress()
        if is_unusual(test):
            special["needs_python"] = True
        return self.config_numbers[key], "/".join(test.path_in_suite), special or None

    def config(self, suite: Any, config: Any) -> dict[str, Any]:
        config.available_features = {*config.available_features, *self.request["features"]}
        if self.request["builtin_filecheck"]:
            config.substitutions = [without_filecheck(*pair) for pair in config.substitutions]
        test_format = config.test_format
        is_external = getattr(test_format, "execute_external", False)
        limit = getattr(config, "maxIndividualTestTime", 0) or self.lit_config.maxIndividualTestTime
        return {
            "suite": self.suites.setdefault(suite, len(self.suites)),
            "format": type(test_format).__name__,
            "features": sorted(map(str, config.available_features)),
            "environment": {str(name): str(value) for name, value in config.environment.items()},
            "unsupported": bool(config.unsupported),
            "pipefail": bool(config.pipefail),
            "external_shell": (self.lit_config.getBashPath() or "/bin/sh") if is_external else None,
            "timeout": limit or 0,
            "group": group_name(config.parallelism_group),
            "shtest": self.shtest(config),
            "sycl": sycl.describe(config),
        }

    def shtest(self, config: Any) -> dict[str, Any] | None:
        """What the runner needs to run this config's tests itself; None if only Python can."""
        test_format = config.test_format
        execute = getattr(getattr(test_format, "execute", None), "__func__", None)
        retries = getattr(config, "test_retry_attempts", 0)
        if (
            execute is not lit.formats.ShTest.execute
            or machinery() != self.untouched
            or not (isinstance(retries, int) and retries >= 0)
            or not all(
                isinstance(value, (str, os.PathLike)) for value in config.environment.values()
            )
        ):
            return None
        pairs = [*getattr(test_format, "extra_substitutions", []), *config.substitutions]
        try:
            substitutions = [self.substitution(*pair) for pair in pairs]
        except patterns.Untranslatable:
            return None
        return {
            "substitutions": substitutions,
            "preamble": list(getattr(test_format, "preamble_commands", [])),
            "recursion_limit": config.recursiveExpansionLimit,
            "limit_to_features": sorted(config.limit_to_features),
            "retries": int(retries),
        }

    def substitution(self, pattern: Any, value: Any) -> int:
        key = (pattern, type(value), str(value))
        if key not in self.substitution_numbers:
            described = patterns.substitution(pattern, value, self.values_are_literal)
            self.substitution_numbers[key] = len(self.substitutions)
            self.substitutions.append(described)
        return self.substitution_numbers[key]


def is_unusual(test: Any) -> bool:
    """Whether its format told it something that its file does not say."""
    return bool(
        type(test) is not lit.Test.Test
        or test.xfails
        or test.requires
        or test.unsupported
        or test.allowed_retries != getattr(test.config, "test_retry_attempts", 0)
        or (adapt.irregular and test.getSourcePath() in adapt.irregular)
    )


def group_name(group: object) -> str | None:
    return None if group is None or callable(group) else str(group)


def suite_of(suite: Any) -> dict[str, Any]:
    return {
        "name": suite.config.name,
        "source_root": suite.source_root,
        "exec_root": suite.exec_root,
        "features": sorted(map(str, suite.config.available_features)),
        "substitutions": sorted((str(a), str(b)) for a, b in suite.config.substitutions),
    }


def without_filecheck(pattern: Any, value: Any) -> tuple[Any, Any]:
    """Cuts the path of a FileCheck down to its name, under which ours comes first on PATH."""
    if isinstance(value, str):
        value = PROGRAM.sub(lambda path: "FileCheck" if os.path.isfile(path[0]) else path[0], value)
    return pattern, value


def has_folder_substitution() -> bool:
    """Whether this version of lit still has `%T`."""
    config = types.SimpleNamespace(substitutions=[])
    test = types.SimpleNamespace(config=config, getSourcePath=lambda: "/test")
    return "%T" in dict(lit.TestRunner.getDefaultSubstitutions(test, "/", "/test"))
