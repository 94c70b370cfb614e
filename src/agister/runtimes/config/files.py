"""Find and read an agent CLI's configuration files."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.errors import reason
from agister.common.files import MIB
from agister.common.jsonvalues import parse_json
from agister.runtimes.coerce import Json, as_dict
from agister.runtimes.protocol import ConfigPlace, LeftOut

_PARTS = {"hooks": "hooks", "mcp": "mcp", "mcp_servers": "mcp", "developer_instructions": "rules"}
_LARGEST = 4 * MIB
_STRING_OR_COMMENT = r'(?s)("(?>\\.|[^"\\])*+")|//[^\n]*|/\*.*?(?:\*/|\Z)'
_STRING_OR_LAST_COMMA = r'(?s)("(?>\\.|[^"\\])*+")|,(?=\s*+[\]}])'


class ConfigFile(NamedTuple):
    path: Path
    values: Json
    problem: str | None = None  # why it could not be read


def parse_jsonc(text: str) -> Any:
    """Parse JSON that may have comments and trailing commas."""
    plain = re.sub(_STRING_OR_COMMENT, r"\1", text)
    return parse_json(re.sub(_STRING_OR_LAST_COMMA, r"\1", plain))


def parse_toml(text: str) -> Json:
    import tomllib  # `check` loads every adapter, but reads no such file

    return tomllib.loads(text)


def as_toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{as_toml(key)}={as_toml(item)}" for key, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def read(path: Path, parse: Callable[[str], Any]) -> ConfigFile:
    """Read a file. One that is absent or blank has no values, and no problem."""
    try:
        if not path.is_file():
            return ConfigFile(path, {})
        if path.stat().st_size > _LARGEST:
            return ConfigFile(path, {}, f"it is over the limit of {_LARGEST // MIB} MiB")
        text = path.read_text(encoding="utf-8-sig")
        return ConfigFile(path, as_dict(parse(text)) if text.strip() else {})
    except OSError as error:
        return ConfigFile(path, {}, reason(error))
    except (ValueError, RecursionError) as error:
        return ConfigFile(path, {}, str(error))


def user_folder(place: ConfigPlace, variable: str, default: str) -> Path:
    return Path(place.env.get(variable) or Path(place.env.get("HOME") or Path.home(), default))


def project_folders(place: ConfigPlace) -> list[Path]:
    """List where a project's configuration may be, from the main checkout to the turn's folder."""
    users = place.forked_from
    twin = users / place.cwd.relative_to(place.root) if users else None
    folders = (place.main_checkout, users, twin, place.root, place.cwd)
    return list(dict.fromkeys(filter(None, folders)))


def report(file: ConfigFile, names: Iterable[str], guards: Iterable[str] = ()) -> Iterator[LeftOut]:
    """Yield what is left out of one file. `guards` are those that hold the agent back."""
    if file.problem:
        yield LeftOut(file.path, f"everything, since it cannot be read ({file.problem})", True)
    guarding = list(guards)
    yield from (LeftOut(file.path, name, True, _part(name)) for name in guarding)
    others = (name for name in names if name not in (*guarding, "$schema"))
    yield from (LeftOut(file.path, name, False, _part(name)) for name in others)


def _part(key: str) -> str | None:
    return _PARTS.get(key.partition(".")[0])
