"""The `permission` rules of OpenCode's configuration, which an agent made for a turn overrides."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from agister.runtimes.coerce import Json, as_dict, as_str, parse_event
from agister.runtimes.config import files
from agister.runtimes.config.files import ConfigFile
from agister.runtimes.protocol import ConfigPlace, LeftOut

NAMES = ("opencode.json", "opencode.jsonc")
# OpenCode's own default.
_ENV_FILES = {"permission": {"read": {"*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"}}}
_EDITING = ("write", "patch", "multiedit")


def user_files(place: ConfigPlace) -> list[ConfigFile]:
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


def _rules_for(tool: str, config: Json) -> Iterator[tuple[str, object]]:
    """Yield each pattern and action: the top level's, then those of `opencode run`'s agent."""
    agent = as_dict(config.get("agent")).get(as_str(config.get("default_agent")) or "build")
    for level in (config, as_dict(agent)):
        for name, enabled in as_dict(level.get("tools")).items():  # the older way
            if enabled is False and fnmatchcase(tool, "edit" if name in _EDITING else name):
                yield "*", "deny"
        for name, rule in _by_pattern(level.get("permission")).items():
            if fnmatchcase(tool, name):
                yield from _by_pattern(rule).items()


def _by_pattern(value: object) -> Json:
    return {"*": value} if as_str(value) else as_dict(value)


def _restrictions(configs: list[Json], tool: str) -> dict[str, str]:
    """Return the user's or a project's rules for a tool, starting at the first that denies."""
    actions: dict[str, str] = {}
    for pattern, action in (rule for config in configs for rule in _rules_for(tool, config)):
        # Nobody can be asked. The plan decides on a whole tool, and a narrower question denies.
        denies = action == "deny" or (action == "ask" and pattern != "*")
        if pattern == "*":
            actions.clear()
        actions.pop(pattern, None)
        if denies or actions:
            actions[pattern] = "deny" if denies else "allow"
    return actions


def permissions(place: ConfigPlace, tools: list[str], inline: Json) -> dict[str, dict[str, str]]:
    """Return the rules for each allowed tool, with the user's and the project's denials."""
    variable = {"permission": parse_event(place.env.get("OPENCODE_PERMISSION", "").encode())}
    owners = [[_ENV_FILES, *(file.values for file in user_files(place)), inline, variable]]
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


def denied_tools(place: ConfigPlace, inline: Json) -> Iterator[str]:
    """Yield each pattern of tools that the user or the project denies outright."""
    projects = (file for folder in files.project_folders(place) for file in _project_files(folder))
    for config in (inline, *(file.values for file in (*user_files(place), *projects))):
        agent = as_dict(config.get("agent")).get(as_str(config.get("default_agent")) or "build")
        for level in (config, as_dict(agent)):
            yield from (name for name, on in as_dict(level.get("tools")).items() if on is False)
            rules = _by_pattern(level.get("permission")).items()
            yield from (name for name, rule in rules if _by_pattern(rule).get("*") == "deny")


def left_out(place: ConfigPlace) -> Iterator[LeftOut]:
    for file in user_files(place):
        names: list[str] = [k for k in ("formatter", "lsp", "mcp", "share") if k in file.values]
        yield from files.report(file, names)
    for folder in files.project_folders(place):
        for file in _project_files(folder):
            names = [key for key in file.values if key not in ("permission", "tools")]
            yield from files.report(file, names)
