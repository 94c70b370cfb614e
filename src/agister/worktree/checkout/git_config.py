"""Read the git settings that hold in a checkout, and write settings as a config file."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from agister.worktree.git import git, split_paths

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})

Setting = tuple[str, str | None]  # a name without a value is true


class _Entry(NamedTuple):
    scope: str
    file: str
    name: str
    value: str | None


class GitConfig:
    """The settings of one checkout, with every include resolved."""

    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        listing = ("config", "--list", "-z", "--show-scope", "--show-origin")
        fields = split_paths(git(root, *listing, env=env))
        self._entries = []
        for scope, file, text in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            name, has_value, value = text.partition("\n")
            if scope != "command":
                self._entries.append(_Entry(scope, file, name, value if has_value else None))

    def get(self, name: str, default: str = "") -> str:
        """Return the value that counts. `name` is in lower case."""
        values = [entry.value for entry in self._entries if entry.name == name]
        return default if not values else "true" if values[-1] is None else values[-1]

    def path(self, name: str, default: str = "") -> str:
        return os.path.expanduser(self.get(name, default))  # noqa: PTH111 (Path raises for ~nobody)

    def is_on(self, name: str) -> bool:
        return self.get(name).lower() not in ("", "false", "no", "off", "0")

    def in_scopes(self, *scopes: str) -> list[Setting]:
        return [
            (entry.name, entry.value)
            for entry in self._entries
            if entry.scope in scopes and not entry.name.startswith(("include.", "includeif."))
        ]

    def chosen_by_place(self) -> list[Setting]:
        """Return the settings of `includeIf "gitdir:..."`, which hold in no other folder."""
        names, including = set(), None
        for entry in self._entries:
            if including in (None, entry.file):
                including = entry.file if entry.name.startswith("includeif.gitdir") else None
            else:
                names.add(entry.name)
        outer = dict(self.in_scopes("system", "global"))
        return [(name, value) for name, value in outer.items() if name in names]


def config_text(settings: Iterable[Setting]) -> bytes:
    lines, last = [], None
    for name, value in settings:
        group, _, key = name.rpartition(".")
        if group != last:
            section, is_nested, inner = group.partition(".")
            lines.append(f"[{section} {_quoted(inner)}]" if is_nested else f"[{section}]")
        lines.append(f"\t{key}" if value is None else f"\t{key} = {_quoted(value)}")
        last = group
    return os.fsencode("".join(f"{line}\n" for line in lines))


def _quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
