"""Find the programs and libraries in a hidden home that a sandboxed program needs to run.

A tool's folder often holds its credentials too, so only the parts with code are listed.
"""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_CODE = ("bin", "lib", "lib64", "libexec", "include")
# What a shim on PATH or a compiler loads, by the variable that moves it and its usual place.
_MANAGERS = (
    ("PYENV_ROOT", ".pyenv", "bin libexec plugins pyenv.d shims version versions"),
    ("RBENV_ROOT", ".rbenv", "bin libexec plugins rbenv.d shims version versions"),
    ("RUSTUP_HOME", ".rustup", "settings.toml toolchains"),
    ("CARGO_HOME", ".cargo", "bin registry git"),
    ("VOLTA_HOME", ".volta", "bin tools layout.v3 layout.v4"),
    ("ASDF_DATA_DIR", ".asdf", "bin installs lib plugins shims"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs plugins shims"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "."),
    ("PNPM_HOME", ".local/share/pnpm", "."),
    ("SDKMAN_DIR", ".sdkman", "candidates"),
    ("JAVA_HOME", ".jdks", "."),
    ("GOPATH", "go", "pkg/mod"),
    ("HOME", "", ".tool-versions .m2/repository .config/git/ignore .config/git/attributes"),
)
# Each is readable only if nothing in it could be a credential.
_CONFIGS = (
    *(".gitconfig", ".config/git/config", ".npmrc", ".cargo/config.toml", ".config/uv/uv.toml"),
    *(".config/pip/pip.conf", ".config/mise/config.toml"),
)
_MAY_BE_SECRET = rb"(?i)token|passw|secret|auth|key|cookie|header|credential|://[^/\s]*@|\w{32}"
_CERTIFICATES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_VIRTUALENVS = (".venv", "venv")


class Toolchains:
    def __init__(self, env: Mapping[str, str], root: Path, home: Path) -> None:
        self._env, self._root, self._home = env, root, home

    def paths(self, cwd: Path) -> Iterator[Path]:
        env, home = self._env, self._home
        for variable, default, parts in _MANAGERS:
            folder = Path(env.get(variable) or home / default)
            yield from (folder / part for part in parts.split())
        yield from (path for name in _CONFIGS if _has_no_secret(path := home / name))
        yield from (Path(env[name]) for name in _CERTIFICATES if env.get(name))
        for entry in os.get_exec_path(env):
            yield from self._on_path(cwd / entry)
        for folder in {cwd, self._root}:
            for name in _VIRTUALENVS:
                yield from _base_python(folder / name)

    def of_programs(self, programs: Iterable[str], cwd: Path) -> Iterator[Path]:
        """Yield the files that a command's words name, with what those load."""
        env = self._env
        for index, word in enumerate(programs):
            is_named = index == 0 and os.sep not in word
            path = cwd / ((is_named and shutil.which(word, path=env.get("PATH"))) or word)
            if not path.is_relative_to(self._root) and os.path.isfile(path):  # noqa: PTH113
                yield from self._installation(path)
                for interpreter in _interpreter(path):
                    yield from self._installation(interpreter)

    def _on_path(self, folder: Path) -> Iterator[Path]:
        if folder.is_relative_to(self._root):  # an agent may have made the links in it
            yield from _base_python(folder.parent)
            return
        if folder.parts[1:2] in (("usr",), ("bin",), ("sbin",)) or self._home.is_relative_to(
            folder
        ):
            return
        yield folder
        yield from self._around(folder)
        with suppress(OSError), os.scandir(folder) as entries:
            for link in (Path(entry) for entry in entries if entry.is_symlink()):
                if os.path.isfile(link) and os.access(link, os.X_OK):  # noqa: PTH113
                    yield from self._installation(link)

    def _installation(self, program: Path) -> Iterator[Path]:
        yield program
        real = program.resolve()
        if real.parts[1] == "usr":
            return
        yield from self._around(real.parent)
        if program.parent != real.parent:  # as a virtualenv's python is
            yield from self._around(program.parent)

    def _around(self, folder: Path) -> Iterator[Path]:
        """Yield what the programs in `folder` load from beside it."""
        prefix = folder.parent
        if "node_modules" in folder.parts:
            yield Path(*folder.parts[: folder.parts.index("node_modules") + 1])
        elif os.path.isfile(prefix / "pyvenv.cfg"):  # noqa: PTH113
            yield from (prefix / name for name in (*_CODE, "pyvenv.cfg"))
            yield from _base_python(prefix)
        elif folder.name == "bin" and not self._home.is_relative_to(prefix):
            yield from (prefix / name for name in _CODE)


def own_python() -> Iterator[Path]:
    """Yield what Agister's own Python loads. It plays scripted agents and runs tool hooks."""
    yield from (Path(sys.executable), Path(__file__).parents[2])
    yield Path(sysconfig.get_path("purelib"))
    for prefix in {sys.prefix, sys.base_prefix}:
        yield from (Path(prefix, name) for name in (*_CODE, "pyvenv.cfg"))


def _interpreter(script: Path) -> Iterator[Path]:
    """Yield the program that a script's first line names."""
    with suppress(OSError), script.open("rb") as file:
        if named := re.match(rb"#! ?(/[^\s\0]+)", file.read(1024)):
            yield Path(os.fsdecode(named[1]))


def _base_python(virtualenv: Path) -> Iterator[Path]:
    """Yield the Python of a virtualenv. An agent can edit that, so it must really lead to one."""
    if not os.path.isfile(virtualenv / "pyvenv.cfg"):  # noqa: PTH113
        return
    with suppress(OSError, RuntimeError):
        link = virtualenv / "bin/python"
        for _ in range(3):  # past links among its own names
            target = link.parent / link.readlink()
            if target.parent != link.parent:
                break
            link = target
        real = target.resolve()
        prefix = real.parent.parent
        if real.parent.name == "bin" and any(prefix.glob("lib*/python3*/os.py")):
            yield target
            for top in {prefix, target.parent.parent}:  # uv reaches it through a linked folder
                if top.resolve() == prefix:
                    yield from (top / name for name in _CODE)


def _has_no_secret(path: Path) -> bool:
    try:
        return path.is_file() and not re.search(_MAY_BE_SECRET, path.read_bytes())
    except OSError:
        return False
