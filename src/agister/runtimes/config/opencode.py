"""The `permission` rules of OpenCode's configuration, which an agent made for a turn overrides."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from agister.runtimes.coerce import Json, as_dict, as_str, parse_event
from agister.runtimes.config import files
from agister.runtimes.config.files import ConfigFile
from agister.runtimes.protocol import LeftOut, Place

NAMES = ("opencode.json", "opencode.jsonc")
# OpenCode's own default.
_ENV_FILES = {"permission": {"read": {"*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"}}}
_EDITING = ("write", "patch", "multiedit")


class PermissionRule(NamedTuple):
    tool: str
    pattern: str
    action: str


def _user_files(place: Place) -> list[ConfigFile]:
    folder = files.user_folder(place, "XDG_CONFIG_HOME", ".config") / "opencode"
    paths = [folder / name for name in ("config.json", *NAMES)]
    if named := place.env.get("OPENCODE_CONFIG"):
        paths.append(place.cwd / named)
    paths += [files.user_folder(place, "OPENCODE_CONFIG_DIR", ".opencode") / n for n in NAMES]
    return [files.read(path, files.parse_jsonc) for path in paths]


def project_paths(folder: Path) -> list[Path]:
    return [inner / name for inner in (folder, folder / ".opencode") for name in NAMES]


def _project_files(folder: Path) -> list[ConfigFile]:
    return [files.read(path, files.parse_jsonc) for path in project_paths(folder)]


def _rules_in(config: Json) -> Iterator[PermissionRule]:
    """Yield the top level's rules, then those of the agent that `opencode run` would use."""
    agent = as_dict(config.get("agent")).get(as_str(config.get("default_agent")) or "build")
    for level in (config, as_dict(agent)):
        for tool, enabled in as_dict(level.get("tools")).items():  # the older way
            if enabled is False:
                yield PermissionRule("edit" if tool in _EDITING else tool, "*", "deny")
        for tool, rule in _by_pattern(level.get("permission")).items():
            for pattern, action in _by_pattern(rule).items():
                yield PermissionRule(tool, pattern, as_str(action))


def _by_pattern(value: object) -> Json:
    return {"*": value} if as_str(value) else as_dict(value)


def _restrictions(configs: list[Json], tool: str) -> dict[str, str]:
    """Return the user's or a project's rules for a tool, starting at the first that denies."""
    actions: dict[str, str] = {}
    for rule in (rule for config in configs for rule in _rules_in(config)):
        if not fnmatchcase(tool, rule.tool):
            continue
        # Nobody can be asked. The plan decides on a whole tool, and a narrower question denies.
        denies = rule.action == "deny" or (rule.action == "ask" and rule.pattern != "*")
        if rule.pattern == "*":
            actions.clear()
        actions.pop(rule.pattern, None)
        if denies or actions:
            actions[rule.pattern] = "deny" if denies else "allow"
    return actions


def permissions(place: Place, tools: list[str], inline: Json) -> dict[str, dict[str, str]]:
    """Return the rules for each allowed tool, with the user's and the project's denials."""
    variable = {"permission": parse_event(place.env.get("OPENCODE_PERMISSION", "").encode())}
    owners = [[_ENV_FILES, *(file.values for file in _user_files(place)), inline, variable]]
    owners += [[f.values for f in _project_files(p)] for p in files.project_folders(place)]
    allowed: dict[str, dict[str, str]] = {}
    for tool in tools:
        rules = allowed[tool] = {"*": "allow"}
        groups = [_restrictions(configs, tool) for configs in owners]
        # Exceptions go first, so that they cannot override another file's denials.
        for group in sorted(groups, key=lambda group: "allow" not in group.values()):
            for pattern, action in group.items():
                if rules.pop(pattern, None) == "deny":
                    rules[pattern] = "deny"
                rules.setdefault(pattern, action)
    return allowed


def left_out(place: Place) -> Iterator[LeftOut]:
    for file in _user_files(place):
        yield from files.report(
            file, (key for key in ("formatter", "lsp", "mcp", "share") if key in file.values)
        )
    for folder in files.project_folders(place):
        for file in _project_files(folder):
            yield from files.report(
                file, (k for k in file.values if k not in ("permission", "tools"))
            )
