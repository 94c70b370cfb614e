"""Codex's `config.toml` and `.rules` files: the provider, the preferences and what is forbidden."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from agister.common.jsonvalues import as_text
from agister.runtimes.coerce import Json, as_dict, as_str, parse_event
from agister.runtimes.config import files
from agister.runtimes.config.files import ConfigFile
from agister.runtimes.protocol import ConfigPlace, LeftOut

CARRIED = (
    *("model", "model_provider", "model_providers", "model_reasoning_effort", "service_tier"),
    *("model_context_window", "model_catalog_json", "openai_base_url", "chatgpt_base_url"),
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
    *("analytics", "feedback", "check_for_update_on_startup"),
)
# `-c` rejects an unknown key, which config.toml tolerates. So only known keys are carried.
_PROVIDER_KEYS = (
    *("name", "base_url", "wire_api", "env_key", "env_key_instructions", "auth", "aws"),
    *("experimental_bearer_token", "gateway_oauth", "credential_file", "location", "project_id"),
    *("query_params", "http_headers", "env_http_headers", "model_catalog_url", "capabilities"),
    *("request_max_retries", "stream_max_retries", "stream_idle_timeout_ms"),
    *("websocket_connect_timeout_ms", "requires_openai_auth", "supports_websockets"),
    "supports_standalone_web_search",
)
_TABLES = {
    "analytics": ("enabled",),
    "feedback": ("enabled",),
    # These only keep variables away from the model's commands.
    "shell_environment_policy": (
        *("inherit", "filters", "exclude", "include_only", "ignore_default_excludes"),
    ),
}
_DENYING = ("deny", "none")
_RESTRICTING_RULE = r"""(?m)^[^#\n]*["'](?:forbidden|prompt)["']"""


def _folder(place: ConfigPlace) -> Path:
    return files.user_folder(place, "CODEX_HOME", ".codex")


def _read(folder: Path) -> ConfigFile:
    file = files.read(folder / "config.toml", files.parse_toml)
    chosen = as_dict(as_dict(file.values.get("profiles")).get(str(file.values.get("profile"))))
    return file._replace(values=file.values | chosen)


def _project_folders(place: ConfigPlace) -> list[Path]:
    folders = (folder / ".codex" for folder in files.project_folders(place))
    return [folder for folder in folders if folder != _folder(place)]


def _only(table: Any, keys: tuple[str, ...]) -> Json:
    return {key: value for key, value in as_dict(table).items() if key in keys}


def login(place: ConfigPlace, command: tuple[str, ...]) -> tuple[Json, dict[str, str]]:
    """Return the user's settings that `command` does not set, and variables with their secrets."""
    folder = _folder(place)
    user = _read(folder).values
    settings = _only(user, CARRIED) | {key: _only(user.get(key), _TABLES[key]) for key in _TABLES}
    catalog = as_str(settings.get("model_catalog_json"))
    if catalog and not catalog.startswith("~"):  # in a flag, it would be relative to the worktree
        settings["model_catalog_json"] = str(folder / catalog)
    own = dict(word.removeprefix("--config=").partition("=")[::2] for word in command[1:])
    name = own.get("model_provider", as_str(user.get("model_provider"))).strip("\"' ")
    provider = _only(as_dict(user.get("model_providers")).get(name), _PROVIDER_KEYS)
    secrets = _move_secrets(provider)
    settings["model_providers"] = {name: provider} if provider else {}
    taken = {key.partition(".")[0] for key, value in own.items() if value}
    return {k: v for k, v in settings.items() if v != {} and k not in taken}, secrets


def _move_secrets(provider: Json) -> dict[str, str]:
    """Move a provider's secrets to variables: settings travel in argv, which others can read."""
    secrets: dict[str, str] = {}

    def by_name(value: Any) -> str:
        name = f"AGISTER_CODEX_SECRET_{len(secrets) + 1}"
        secrets[name] = as_text(value)
        return name

    if "experimental_bearer_token" in provider:
        provider.setdefault("env_key", by_name(provider.pop("experimental_bearer_token")))
    for header, value in as_dict(provider.pop("http_headers", None)).items():
        provider.setdefault("env_http_headers", {}).setdefault(header, by_name(value))
    return secrets


def _profiles(values: Json, defined: Json) -> list[Json]:
    """Return the permission profile that a file selects, and those that it extends."""
    profiles: Json = {}
    name = as_str(values.get("default_permissions"))
    while name in defined and name not in profiles:
        profiles[name] = as_dict(defined[name])
        name = as_str(profiles[name].get("extends"))
    return list(profiles.values())


def denied_paths(place: ConfigPlace) -> Json:
    """Return the `deny` entries of the user's and project's profile, as a `filesystem` table."""
    user = _read(_folder(place)).values
    denied: Json = {}
    for values in (user, *(_read(folder).values for folder in _project_folders(place))):
        defined = as_dict(user.get("permissions")) | as_dict(values.get("permissions"))
        for profile in _profiles(values, defined):
            for path, access in as_dict(profile.get("filesystem")).items():
                if below := {k: "deny" for k, v in as_dict(access).items() if v in _DENYING}:
                    if denied.get(path) != "deny":
                        denied[path] = denied.get(path, {}) | below
                elif access in _DENYING and not path.startswith(":"):
                    denied[path] = "deny"
    return denied


def _rule_files(folder: Path) -> dict[Path, bool]:
    """Return each execpolicy file, and whether it forbids a command or asks about one."""
    read = (files.read(p, lambda s: {"text": s}) for p in sorted(folder.glob("rules/*.rules")))
    return {
        file.path: bool(file.problem or re.search(_RESTRICTING_RULE, file.values.get("text", "")))
        for file in read
    }


def forbids_commands(place: ConfigPlace) -> bool:
    return any(_rule_files(_folder(place)).values())


def model_of(place: ConfigPlace, thread: str, stand_in: Path) -> str | None:
    """Return the model that a thread last used, which Codex writes to its session file alone.

    `stand_in` is the folder that it has in a sandbox.
    """
    model, folder = None, stand_in if (stand_in / "sessions").is_symlink() else _folder(place)
    if re.fullmatch(r"[\w-]{1,100}", thread):
        for path in folder.glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"):
            with suppress(OSError), path.open("rb") as lines:
                for line in lines:
                    event = parse_event(line) if b'"turn_context"' in line else {}
                    model = as_str(as_dict(event.get("payload")).get("model")) or model
    return model


def _profile_guards(values: Json) -> Iterator[str]:
    """Name the limits of a permission profile, other than denied paths."""
    for profile in _profiles(values, as_dict(values.get("permissions"))):
        if "deny" in as_dict(as_dict(profile.get("network")).get("domains")).values():
            yield "the domains that its permission profile denies"
        filesystem = as_dict(profile.get("filesystem"))
        special = (access for path, access in filesystem.items() if path.startswith(":"))
        if ":minimal" in filesystem or any(access in _DENYING for access in special):
            yield "its permission profile's limit on reading outside the worktree"
        if "read" in (v for below in filesystem.values() for v in as_dict(below).values()):
            yield "the paths that its permission profile makes read-only"


def left_out(place: ConfigPlace) -> Iterator[LeftOut]:
    own = _folder(place)
    for folder in (own, *_project_folders(place)):
        file = _read(folder)
        kept = (*CARRIED, *_TABLES, "profile", "profiles") if folder == own else ()
        names = [key for key in file.values if key not in (*kept, "default_permissions")]
        if folder == own:
            chosen = as_str(file.values.get("model_provider"))
            provider = as_dict(as_dict(file.values.get("model_providers")).get(chosen))
            names += [f"model_providers.{chosen}.{k}" for k in provider if k not in _PROVIDER_KEYS]
        names = ["permissions, except paths denied" if n == "permissions" else n for n in names]
        guards = [*_hook_guards(file), *dict.fromkeys(_profile_guards(file.values))]
        yield from files.report(file, names, guards)
        hooks = files.read(folder / "hooks.json", files.parse_jsonc)
        yield from files.report(hooks, hooks.values, _hook_guards(hooks))
        for path, restricts in _rule_files(folder).items():
            if folder != own:  # Codex loads them only with the project's MCP servers
                yield LeftOut(path, "its rules", restricts)
            elif not forbids_commands(place):
                yield LeftOut(path, "its allow rules", False)


def _hook_guards(file: ConfigFile) -> list[str]:
    return ["hooks.PreToolUse"] if as_dict(file.values.get("hooks")).get("PreToolUse") else []
