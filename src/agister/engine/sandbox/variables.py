"""The environment of a sandboxed program."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from agister.common.secrets.redactor import is_secret_name
from agister.engine.sandbox.enclosure import Enclosure

# These lead to a service that holds the user's keys.
_KEY_SERVICES = ("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS")
# Each variable that moves a cache, and where that is by default, in the home.
_CACHES = {
    "XDG_CACHE_HOME": ".cache",
    "UV_CACHE_DIR": ".cache/uv",
    "PIP_CACHE_DIR": ".cache/pip",
    "GOCACHE": ".cache/go-build",
    "npm_config_cache": ".npm",
}
# Caches that hold programs, which stay where they are and are read-only.
INSTALLED = {"COREPACK_HOME": "node/corepack", "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright"}


def without_secrets(env: Mapping[str, str], enclosure: Enclosure) -> dict[str, str]:
    wanted = [*enclosure.settings.env, *(enclosure.needs.variables if enclosure.needs else ())]

    def is_kept(name: str) -> bool:
        if name in enclosure.declared or not (is_secret_name(name) or name in _KEY_SERVICES):
            return True
        return any(fnmatchcase(name, pattern) for pattern in wanted)

    return {name: value for name, value in env.items() if is_kept(name)}


def installed_caches(env: Mapping[str, str], home: Path) -> dict[str, str]:
    cache = Path(env.get("XDG_CACHE_HOME") or home / ".cache")
    paths = {name: Path(env.get(name) or cache / usual) for name, usual in INSTALLED.items()}
    return {name: str(path) for name, path in paths.items() if path.is_dir()}


def cache_variables(
    env: Mapping[str, str], home: Path, temp: Path, writable: Sequence[Path]
) -> dict[str, str]:
    """Move the caches that cannot be written to `temp`. The user's own could be poisoned."""
    moved = {}
    for name, default in _CACHES.items():
        usual = Path(env.get(name) or home / default)
        if not any(usual.is_relative_to(path) for path in writable):
            moved[name] = str(temp / default)
        elif name.isupper() or name in env:  # npm's own configuration may name another
            moved[name] = str(usual)
    return moved


def offline_defaults(root: Path) -> dict[str, str]:
    """After any edit of pyproject.toml, `uv run` would fail to download the build's tools."""
    return {"UV_NO_SYNC": "1"} if (root / ".venv/pyvenv.cfg").exists() else {}
