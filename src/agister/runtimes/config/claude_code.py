"""Claude Code's settings files: the login, the preferences and the deny rules."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from agister.common.jsonvalues import as_text, parse_json
from agister.runtimes.coerce import Json, as_dict, as_strs
from agister.runtimes.config import files
from agister.runtimes.config.files import ConfigFile
from agister.runtimes.protocol import ConfigPlace, LeftOut, TurnRequest

_LOGIN = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("forceLoginMethod", "forceLoginOrgUUID"),
)
# With its type, since one value of another type makes Claude Code ignore a whole file.
_CARRIED: dict[str, Any] = {
    **dict.fromkeys((*_LOGIN, "model"), str),
    "forceLoginOrgUUID": str | list[str],
    "modelOverrides": dict[str, str],
    "modelSettings": dict,
}
_EFFORT_VARIABLE = "CLAUDE_CODE_EFFORT_LEVEL"
_VARIABLES = (
    *("ANTHROPIC_", "AWS_", "AZURE_", "GOOGLE_", "GCLOUD_", "VERTEX_", "CLOUD_ML_REGION"),
    *("CLAUDE_CODE_USE_", "CLAUDE_CODE_SKIP_", "CLAUDE_CODE_OAUTH_", "CLAUDE_CODE_CLIENT_"),
    *("CLAUDE_CODE_API_KEY_", "CLAUDE_CODE_MAX_", "CLAUDE_CODE_DISABLE_", "DISABLE_"),
    *("API_TIMEOUT_MS", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS"),
    _EFFORT_VARIABLE,
)
# A user's top-level effortLevel applies to these alone. In --settings it would apply to all.
_OLDER_MODELS = (
    *("claude-opus-4-5", "claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8", "claude-opus-5"),
    *("claude-sonnet-4-6", "claude-sonnet-5", "claude-fable-5", "claude-fable-5-1"),
)
_RULE_KINDS = ("deny", "ask")  # nobody can be asked, so `ask` denies too
_PATH_RULE = r"(?s)(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\((.+)\)"
_GUARDING_HOOKS = ("PreToolUse", "UserPromptSubmit")


def _folder(place: ConfigPlace) -> Path:
    return files.user_folder(place, "CLAUDE_CONFIG_DIR", ".claude")


def _user_file(place: ConfigPlace) -> ConfigFile:
    return files.read(_folder(place) / "settings.json", parse_json)


def _project_files(place: ConfigPlace) -> list[tuple[Path, ConfigFile]]:
    return [
        (folder, files.read(path, parse_json))
        for folder in files.project_folders(place)
        for name in ("settings.json", "settings.local.json")
        if (path := folder / ".claude" / name) != _folder(place) / "settings.json"
    ]


def has_subscription(place: ConfigPlace) -> bool:
    """Whether a login is stored, where that can be seen: macOS keeps it in the keychain."""
    return (_folder(place) / ".credentials.json").is_file()


def variables(turn: TurnRequest) -> dict[str, str]:
    """Return the user's `env` settings. They win over the shell, but not over Agister's files."""
    carried = {
        name: as_text(value)
        for name, value in as_dict(_user_file(turn.place).values.get("env")).items()
        if name.upper().startswith(_VARIABLES) and name not in turn.declared
    }
    if turn.effort and _EFFORT_VARIABLE in (carried.keys() | turn.env.keys()) - turn.declared:
        carried[_EFFORT_VARIABLE] = turn.effort  # the variable wins over --effort
    return carried


def _well_typed(values: Json) -> Json:
    carried = {}
    for key, kind in _CARRIED.items():
        with suppress(msgspec.ValidationError):
            carried[key] = msgspec.convert(values.get(key), kind)
    return carried


def settings(place: ConfigPlace) -> Json:
    """Return what goes in `--settings`."""
    user = _user_file(place)
    carried = _well_typed(user.values)
    if effort := user.values.get("effortLevel"):
        own = carried.get("modelSettings", {})
        older = {name: {"effortLevel": effort} | as_dict(own.get(name)) for name in _OLDER_MODELS}
        carried["modelSettings"] = own | older
    if permissions := _permissions(place, user):
        carried["permissions"] = permissions
    return carried


def _rules(file: ConfigFile, kind: str) -> list[str]:
    return as_strs(as_dict(file.values.get("permissions")).get(kind))


def _permissions(place: ConfigPlace, user: ConfigFile) -> Json:
    projects = _project_files(place)
    permissions: Json = {}
    for kind in _RULE_KINDS:
        groups = [[_anchored(rule, user.path.parent) for rule in _rules(user, kind)]]
        for folder, file in projects:
            own = _rules(file, kind)
            groups.append([new for rule in own for new in _project_rule(rule, folder, place)])
        # A `!` pattern is an exception to the rules before it, which must be its own file's.
        groups.sort(key=lambda rules: not any("(!" in rule for rule in rules))
        if rules := [rule for group in dict.fromkeys(map(tuple, groups)) for rule in group]:
            permissions[kind] = rules
    return permissions


def _anchored(rule: str, folder: Path, *, relative_too: bool = False) -> str:
    """Spell out a `/path`, which Claude Code would take to start beside the `--settings` file."""
    matched = re.fullmatch(_PATH_RULE, rule)
    if not matched or matched[2].startswith(("//", "~", "!")):
        return rule
    tool, pattern = matched.groups()
    if not pattern.startswith("/"):
        if not relative_too:
            return rule
        pattern = pattern.removeprefix("./")
        pattern = f"/{pattern}" if "/" in pattern.rstrip("/") else f"/**/{pattern}"
    literal = re.sub(r"[\[\]*?\\()]", r"\\\g<0>", str(folder))
    return f"{tool}(/{literal}{pattern})"


def _project_rule(rule: str, folder: Path, place: ConfigPlace) -> list[str]:
    """Restate a project's rule for the turn's folder, and for the checkout that it came from."""
    others = [] if folder == place.cwd else [folder, place.root]
    elsewhere = [_anchored(rule, other, relative_too=True) for other in others]
    return list(dict.fromkeys([_anchored(rule, place.cwd), *elsewhere]))


def left_out(place: ConfigPlace) -> Iterator[LeftOut]:
    user = _user_file(place)
    for file in (user, *(file for _, file in _project_files(place))):
        values, permissions = file.values, as_dict(file.values.get("permissions"))
        env = list(as_dict(values.get("env")))
        login = [f"env.{name}" for name in env if name.upper().startswith(_VARIABLES)]
        names = [key for key in values if key not in ("permissions", "env")]
        names += [f"permissions.{key}" for key in permissions if key not in _RULE_KINDS]
        names += [f"env.{name}" for name in env]
        guards = [f"hooks.{e}" for e in _GUARDING_HOOKS if as_dict(values.get("hooks")).get(e)]
        guards += [f"permissions.{k}" for k, on in permissions.items() if k[:5] == "block" and on]
        if as_dict(values.get("sandbox")).get("enabled"):
            guards.append("sandbox")
        if file is user:
            carried = (*_well_typed(values), "effortLevel", *login)
            names = [name for name in names if name not in carried]
        else:  # a repository must not be able to send the user's key elsewhere
            guards += [*(key for key in _LOGIN if key in values), *login]
        yield from files.report(file, names, guards)
