"""Gemini CLI's settings and policies: the login, the preferences and what is denied."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agister.runtimes.coerce import Json, as_dict, as_dicts, as_str, as_strs
from agister.runtimes.config import files
from agister.runtimes.config.files import ConfigFile, as_toml
from agister.runtimes.protocol import ConfigPlace, LeftOut, TurnRequest

_LOGIN_FILES = ("oauth_creds.json", "gemini-credentials.json", "google_accounts.json")
_LOGIN_VARIABLE = r"""(?m)^(?:export )?(GEMINI_API_KEY|GOOGLE_\w+) *= *["']?([^\s"'\0]+)"""
_CARRIED = ("model", "modelConfigs", "privacy", "telemetry", "billing")
_SETTINGS = {
    "general": {"maxAttempts": 2, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "advanced": {"ignoreLocalEnv": True},
    "experimental": {"enableAgents": False},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
}
_SHELL = "run_shell_command"
_CONDITIONS = ("commandPrefix", "commandRegex", "argsPattern")
_PLAN, _HIGHEST = 500, 999  # priorities of policy rules


def _folder(place: ConfigPlace) -> Path:
    return files.user_folder(place, "GEMINI_CLI_HOME", "") / ".gemini"


def _settings_files(place: ConfigPlace) -> list[ConfigFile]:
    """Read the user's settings, and then the project's."""
    folders = (_folder(place), *(folder / ".gemini" for folder in files.project_folders(place)))
    return [files.read(f / "settings.json", files.parse_jsonc) for f in dict.fromkeys(folders)]


def _policy_files(place: ConfigPlace) -> list[ConfigFile]:
    paths = sorted(_folder(place).glob("policies/*.toml"))
    return [files.read(path, files.parse_toml) for path in paths]


def variables(place: ConfigPlace) -> dict[str, str]:
    """Return the login from the user's `.env`, which Gemini skips in an untrusted worktree."""
    for path in (_folder(place) / ".env", _folder(place).parent / ".env"):
        with suppress(OSError, ValueError):
            pairs = re.findall(_LOGIN_VARIABLE, path.read_text())
            return {name: value for name, value in pairs if name not in place.env}
    return {}


def private_home(turn: TurnRequest, telemetry: Path) -> Path:
    """Make a home with just the login, since no flag shuts out the user's settings."""
    users, own = _folder(turn.place), turn.scratch / "home" / ".gemini"
    own.mkdir(parents=True)
    with suppress(OSError):
        (users / "tmp").mkdir(parents=True, exist_ok=True)  # sessions outlive the turn there
    for name in (*_LOGIN_FILES, "tmp"):
        if (users / name).exists():
            (own / name).symlink_to(users / name)
    theirs = _settings_files(turn.place)[0].values
    # With the trust check off, it runs in an untrusted folder instead of refusing to start.
    security = {
        "auth": as_dict(as_dict(theirs.get("security")).get("auth")),
        "folderTrust": {"enabled": False},
    }
    settings = {key: theirs[key] for key in _CARRIED if key in theirs} | _SETTINGS
    # Only its telemetry tells why the model stopped. A user's own has to keep its destination.
    if not as_dict(theirs.get("telemetry")).get("enabled"):
        local = {"target": "local", "outfile": str(telemetry), "logPrompts": False}
        settings["telemetry"] = {"enabled": True, **local}
    (own / "settings.json").write_text(json.dumps(settings | {"security": security}))
    return own.parent


def _users_rules(place: ConfigPlace, tools: tuple[str, ...]) -> Iterator[Json]:
    """Yield the user's rules, weakest first. An allow rule stays only for the plan's tools."""
    rules = [rule for file in _policy_files(place) for rule in as_dicts(file.values.get("rule"))]
    for rule in sorted(rules, key=lambda r: r["priority"] if type(r.get("priority")) is int else 0):
        named = as_strs(rule.get("toolName")) or [as_str(rule.get("toolName")) or "*"]
        within = [tool for tool in tools if tool in named or "*" in named]
        is_narrow = any(key in rule for key in _CONDITIONS)
        if "mcpName" in rule or not within:
            continue
        # Nobody can be asked. The plan decides on a whole tool, and a narrower question denies.
        decision = rule.get("decision")
        denies = decision == "deny" or (decision == "ask_user" and is_narrow)
        for tool in within:
            if tool == _SHELL or not rule.keys() & {"commandPrefix", "commandRegex"}:
                yield rule | {"toolName": tool, "decision": "deny" if denies else "allow"}


def _excluded(place: ConfigPlace) -> Iterator[Json]:
    for file in _settings_files(place):
        for entry in as_strs(as_dict(file.values.get("tools")).get("exclude")):
            tool, _, command = entry.removesuffix(")").partition("(")
            name = _SHELL if tool == "ShellTool" else tool
            prefix = {"commandPrefix": command} if command and name == _SHELL else {}
            yield {"toolName": name, "decision": "deny", **prefix}


def policies(place: ConfigPlace, tools: tuple[str, ...]) -> dict[str, str]:
    """Return two policy files by name, so that a fault in the user's cannot void the plan's."""
    plan = [{"toolName": "*", "decision": "deny", "priority": _PLAN}]
    plan += [{"toolName": tool, "decision": "allow", "priority": _PLAN + 1} for tool in tools]
    ranked = enumerate((*_users_rules(place, tools), *_excluded(place)), _PLAN + 2)
    users = [rule | {"priority": min(priority, _HIGHEST)} for priority, rule in ranked]
    return {"plan.toml": _as_policy(plan)} | ({"user.toml": _as_policy(users)} if users else {})


def _as_policy(rules: list[Json]) -> str:
    lines = []
    for rule in rules:
        allows_shell = (rule["toolName"], rule["decision"]) == (_SHELL, "allow")
        fields = rule | ({"allowRedirection": True} if allows_shell else {})
        lines += ["[[rule]]", *(f"{as_toml(k)} = {as_toml(v)}" for k, v in fields.items())]
    return "\n".join(lines) + "\n"


def left_out(place: ConfigPlace) -> Iterator[LeftOut]:
    for file in _policy_files(place):
        yield from files.report(file, (), (key for key in file.values if key != "rule"))
    for index, file in enumerate(_settings_files(place)):
        tools, carried = as_dict(file.values.get("tools")), () if index else (*_CARRIED, "security")
        names = [key for key in file.values if key not in (*carried, "tools")]
        names += [f"tools.{key}" for key in tools if key != "exclude"]
        guards = [f"tools.{key}" for key in ("core", "sandbox") if tools.get(key)]
        guards += [key for key in ("policyPaths",) if file.values.get(key)]
        if as_dict(file.values.get("hooks")).get("BeforeTool"):
            guards.append("hooks.BeforeTool")
        yield from files.report(file, names, guards)
