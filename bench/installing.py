"""Installs into the cache folder what is to be measured."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from bench.measuring import call

CHECKOUT = Path(__file__).parent.parent


def cached(folder: Path, recipe: str, build: Callable[[Path], object]) -> Path:
    """Builds the folder, unless it was built to the end from the same recipe."""
    stamp = folder.with_name(f"{folder.name}.recipe")
    if not (folder.is_dir() and stamp.is_file() and stamp.read_text() == recipe):
        print(f"preparing {folder}", file=sys.stderr)
        stamp.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        stamp.write_text(recipe)
    return folder


def venv(folder: Path, recipe: str, *requirements: str | Path) -> Path:
    """Returns its Python. As under pipx or uv, it has no setuptools to slow every start."""

    def build(folder: Path) -> None:
        call(sys.executable, "-m", "venv", "--without-pip", folder)
        _install(folder / "bin/python", *requirements)

    return cached(folder, f"{sys.version}\n{folder}\n{recipe}", build) / "bin/python"


def _install(python: Path, *arguments: str | Path) -> None:
    call(sys.executable, "-m", "pip", "--python", python, "install", "--compile", *arguments)


def install_agister(cache: Path) -> Path:
    """The checkout as a user has it: not editable, and with bytecode. Returns its Python."""
    lock = CHECKOUT / "requirements.lock"
    python = venv(cache / "agister", lock.read_text(), "-r", lock)
    _install(python, "--no-deps", "--force-reinstall", CHECKOUT)
    return python
