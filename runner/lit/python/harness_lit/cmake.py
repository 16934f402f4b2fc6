"""What a CMake build tells lit: above all `config_map`, which leads from a config in the source
tree to the site config that was generated for it."""

from __future__ import annotations

import os
import re
import runpy
import sys
from pathlib import Path
from typing import Any

from . import wire


def builtin_parameters(request: dict[str, Any]) -> dict[str, Any]:
    if request["llvm_lit"] is not None:
        return of_script(Path(wire.native(request["llvm_lit"])))
    here = Path.cwd()
    build = next((folder for folder in (here, *here.parents) if is_our_build(folder)), None)
    if build is None:
        return {}
    for name in ("bin/llvm-lit.original", "bin/llvm-lit"):
        if is_llvm_lit(build / name):
            return of_script(build / name)
    config_map = mirrored(here, [Path(wire.native(path)) for path in request["paths"]])
    return {"config_map": config_map} if config_map else {}


def is_our_build(folder: Path) -> bool:
    """Someone else may have put one into a shared folder above us, and its script would run."""
    try:
        return (folder / "CMakeCache.txt").stat().st_uid == os.getuid()
    except OSError:
        return False


def is_llvm_lit(script: Path) -> bool:
    return script.is_file() and b"builtin_parameters" in script.read_bytes()


def of_script(script: Path) -> dict[str, Any]:
    """Runs the script that LLVM's build generates, except for its call of lit."""
    if not is_llvm_lit(script):
        sys.exit(f"error: {script} is not the llvm-lit of a build tree")
    search_path = list(sys.path)
    try:
        return dict(runpy.run_path(os.path.abspath(script))["builtin_parameters"])
    finally:
        sys.path[:] = search_path


def mirrored(here: Path, paths: list[Path]) -> dict[str, str]:
    """A project outside LLVM's tree has no such script. Its targets run in a folder that CMake made
    for a source folder, and the site configs lie at the same places below it."""
    script = here / "cmake_install.cmake"
    opening = os.fsdecode(script.read_bytes()) if script.is_file() else ""
    found = re.match(r"# Install script for directory: (.*)", opening)
    if found is None:
        return {}
    source, config_map = Path(found[1]).resolve(), {}
    for folder in {folder for path in paths for folder in (path.resolve() / "-").parents}:
        if source == folder or source in folder.parents:
            for site in sorted((here / folder.relative_to(source)).glob("lit.site.cfg*")):
                if site.name in ("lit.site.cfg", "lit.site.cfg.py"):
                    for name in ("lit.cfg", "lit.cfg.py"):
                        config_map[str(folder / name)] = str(site)
    return config_map
