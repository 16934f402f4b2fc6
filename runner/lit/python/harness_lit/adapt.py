"""The few changes that we make to lit before any config is read."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator
from typing import Any

import lit.discovery
import lit.formats
import lit.formats.base
import lit.LitConfig
import lit.Test
import lit.util

from . import cmake, wire

# Paths of tests that are no regular files. Reading one may block, so only a child may try.
irregular: set[str] = set()


class LitConfig(lit.LitConfig.LitConfig):  # type: ignore[misc]
    """Lets a config set the time limit, as it could before lit 23."""

    @property
    def maxIndividualTestTime(self) -> int:
        return getattr(self, "limit", None) or 0

    @maxIndividualTestTime.setter
    def maxIndividualTestTime(self, seconds: int | None) -> None:
        if seconds is not None and (not isinstance(seconds, int) or seconds < 0):
            self.fatal("maxIndividualTestTime must be a whole number of seconds")
        self.limit = seconds


class LitConfigWithoutDefault(LitConfig):
    """From lit 23, any limit but None overrides each config's own."""

    @LitConfig.maxIndividualTestTime.getter  # type: ignore[attr-defined, untyped-decorator]
    def maxIndividualTestTime(self) -> int | None:
        return getattr(self, "limit", None)


def lit_config(request: dict[str, Any]) -> Any:
    """Adapts lit, and makes the object that configs know as `lit_config`."""
    accept_external_shell()
    speed_up_discovery()
    # The runner keeps the times, and ends tests without psutil.
    lit.Test.read_test_times = lambda *_: {}
    lit.util.killProcessAndChildrenIsSupported = lambda: (True, "")
    params = (wire.native(param).partition("=") for param in request["params"])
    arguments = {
        "progname": "lit",
        "path": [wire.native(folder) for folder in request["search_path"]],
        "diagnostic_level": request["diagnostic_level"] or "note",
        "quiet": request["diagnostic_level"] == "error",
        "useValgrind": request["valgrind"],
        "valgrindLeakCheck": request["valgrind_leaks"],
        "valgrindArgs": [],
        "noExecute": request["no_execute"],
        "debug": False,
        "isWindows": False,
        "order": request["order"] or "smart",
        "params": {**cmake.builtin_parameters(request), **{name: text for name, _, text in params}},
        "config_prefix": request["config_prefix"],
        "maxIndividualTestTime": request["timeout"],
        "maxRetriesPerTest": request["max_retries"],
        "parallelism_groups": {},
        "per_test_coverage": request["per_test_coverage"],
        "gtest_sharding": not request["no_gtest_sharding"],
    }
    known = inspect.signature(lit.LitConfig.LitConfig).parameters
    has_default = known["maxIndividualTestTime"].default is not None
    kind = LitConfig if has_default else LitConfigWithoutDefault
    given = {name: value for name, value in arguments.items() if value is not None}
    return kind(**{name: value for name, value in given.items() if name in known})


def accept_external_shell() -> None:
    """lit 23 refuses `ShTest(execute_external=True)`."""
    initialize = lit.formats.ShTest.__init__

    def lenient(self: Any, execute_external: bool = False, *args: Any, **kwargs: Any) -> None:
        initialize(self, False, *args, **kwargs)
        self.execute_external = execute_external

    lit.formats.ShTest.__init__ = lenient


class OsForDiscovery:
    """`os`, but listing only folders, which are all that `lit.discovery` looks for in a list."""

    def __getattr__(self, name: str) -> Any:
        return getattr(os, name)

    def listdir(self, folder: str) -> list[str]:
        return [entry.name for entry in os.scandir(folder) if is_folder(entry)]


def is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def speed_up_discovery() -> None:
    """lit asks the system twice about every file, though listing a folder gives the answers."""
    file_based = lit.formats.base.FileBasedTest
    if not hasattr(file_based, "getTestsForPath"):
        return

    def tests_in_folder(
        self: Any, suite: Any, folder: tuple[str, ...], lit_config: Any, config: Any
    ) -> Iterator[Any]:
        for entry in list(os.scandir(suite.getSourcePath(folder))):
            if not is_folder(entry):
                if not (entry.is_symlink() or entry.is_file()):
                    irregular.add(entry.path)
                yield from self.getTestsForPath(suite, (*folder, entry.name), lit_config, config)

    file_based.getTestsInDirectory = tests_in_folder
    lit.discovery.os = OsForDiscovery()
