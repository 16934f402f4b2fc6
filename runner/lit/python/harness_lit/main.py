"""The child's life: read the configs, describe the tests, run those that need Python."""

from __future__ import annotations

import atexit
import gc
import inspect
import os
import socket
import sys
from typing import Any

import lit.discovery
import lit.TestingConfig

from . import adapt, describe, serve, wire


def main(runner: socket.socket, request: dict[str, Any]) -> None:
    # The tests all stay, so looking for garbage while they are found would only take time.
    gc.disable()
    sys.argv = ["lit", *map(wire.native, request["paths"])]
    announce_configs(runner)
    lit_config = adapt.lit_config(request)
    description = describe.Description(
        lit_config, request, lambda: runner.sendall(wire.encode("progress"))
    )
    empty_paths = note_empty_paths()
    find = lit.discovery.find_tests_for_inputs
    # Older versions of lit also ask whether to refuse a file that a search would not find.
    older = [True] if "indirectlyRunCheck" in inspect.signature(find).parameters else []
    tests = find(lit_config, sys.argv[1:], *older)
    listing = {**description.of(tests), "empty_paths": empty_paths}
    flush()
    runner.sendall(wire.encode({"listing": listing}))
    gc.freeze()
    gc.enable()
    if request["wrapper"]:
        # This is how lit tells a format to start its programs under another.
        lit_config.useValgrind = True
        lit_config.valgrindArgs = [wire.native(word) for word in request["wrapper"]]
    serve.serve(runner, tests, lit_config)
    # A config may have registered its cleaning up. Freeing every test would only take time.
    atexit._run_exitfuncs()
    flush()
    os._exit(0)


def flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def announce_configs(runner: socket.socket) -> None:
    """Tells the runner which config is being read, so that it can name one that hangs."""
    load = lit.TestingConfig.TestingConfig.load_from_path

    def announced(config: Any, path: str, lit_config: Any) -> None:
        runner.sendall(wire.encode({"loading": os.path.abspath(path)}))
        load(config, path, lit_config)
        runner.sendall(wire.encode("loaded"))

    lit.TestingConfig.TestingConfig.load_from_path = announced


def note_empty_paths() -> list[str]:
    """A list that discovery fills with the paths that lead to no test."""
    find, empty_paths = lit.discovery.getTests, []

    def noting(path: str, *context: Any) -> tuple[Any, list[Any]]:
        suite, found = find(path, *context)
        tests = list(found)
        if not tests:
            empty_paths.append(path)
        return suite, tests

    lit.discovery.getTests = noting
    return empty_paths
