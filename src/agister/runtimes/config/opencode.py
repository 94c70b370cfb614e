"""The `permission` rules of OpenCode's configuration, which an agent made for a turn overrides."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from agister.runtimes import protocol
from agister.runtimes.config import files
from agister.runtimes.config.files import ConfigFile
from agister.runtimes.protocol import Json, LeftOut, Place, mapping, text

NAMES = ("opencode.json", "opencode.jsonc")
# OpenCode's own default.
_ENV_FILES = {"permission": {"read": {"*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"}}}
_EDITING = ("write", "patch", "multiedit")


class Rule(NamedTuple):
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


def _project_files(folder: Path) -> list[ConfigFile]:
    paths = (inner / name for inner in (folder, folder / ".opencode") for name in NAMES)
    return [files.read(path, files.parse_jsonc) for path in paths]


def _rules_in(config: Json) -> Iterator[Rule]:
    """In order: the top level's, then those of the agent that `opencode run` would use."""
    agent = mapping(config.get("agent")).get(text(config.get("default_agent")) or "build")
    for level in (config, mapping(agent)):
        for tool, enabled in mapping(level.get("tools")).items():  # the older way
            if enabled is False:
                yield Rule("edit" if tool in _EDITING else tool, "*", "deny")
        permission = level.get("permission")
        for tool, rule in ({"*": permission} if text(permission) else mapping(permission)).items():
            patterns = {"*": rule} if text(rule) else mapping(rule)
            yield from (Rule(tool, pattern, text(action)) for pattern, action in patterns.items())


def _restrictions(configs: list[Json], tool: str) -> dict[str, str]:
    """One owner's rules for a tool, from the first that denies. The last that matches wins."""
    found: dict[str, str] = {}
    for rule in (rule for config in configs for rule in _rules_in(config)):
        if not fnmatchcase(tool, rule.tool):
            continue
        # The plan answers a question about a whole tool. Nobody can answer a narrower one.
        denies = rule.action == "deny" or (rule.action == "ask" and rule.pattern != "*")
        if rule.pattern == "*":
            found.clear()
        found.pop(rule.pattern, None)
        if denies or found:
            found[rule.pattern] = "deny" if denies else "allow"
    return found


def permissions(place: Place, tools: list[str], inline: Json) -> dict[str, dict[str, str]]:
    """For each tool that the plan allows, its rules with the user's and the project's denials."""
    variable = {"permission": protocol.event_in(place.env.get("OPENCODE_PERMISSION", "").encode())}
    owners = [[_ENV_FILES, *(file.values for file in _user_files(place)), inline, variable]]
    owners += [[f.values for f in _project_files(p)] for p in files.project_folders(place)]
    allowed: dict[str, dict[str, str]] = {}
    for tool in tools:
        rules = allowed[tool] = {"*": "allow"}
        groups = [_restrictions(configs, tool) for configs in owners]
        # Exceptions go first, so that they are none to another owner's denials.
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
