"""The part of a user's own CLI configuration that says how to reach and sign in to a model.

Each CLI runs with its configuration files shut out, since their allow rules, hooks, MCP servers
and writable roots would widen the plan. What is listed here is handed back to it.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agister.common.jsonvalues import as_text, parse_json
from agister.runtimes.base import Json, mapping, text

_CLAUDE_SETTINGS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("forceLoginMethod", "forceLoginOrgUUID", "model", "modelOverrides", "effortLevel"),
)
_CLAUDE_ENV = (
    *("ANTHROPIC_", "AWS_", "AZURE_", "GOOGLE_", "GCLOUD_", "VERTEX_", "CLOUD_ML_REGION"),
    *("CLAUDE_CODE_USE_", "CLAUDE_CODE_SKIP_", "CLAUDE_CODE_OAUTH_", "CLAUDE_CODE_CLIENT_"),
    *("CLAUDE_CODE_API_KEY_", "CLAUDE_CODE_MAX_", "CLAUDE_CODE_DISABLE_", "DISABLE_"),
    *("API_TIMEOUT_MS", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS"),
)
_CODEX_SETTINGS = (
    *("model", "model_provider", "model_providers", "model_reasoning_effort", "service_tier"),
    *("model_context_window", "model_catalog_json", "openai_base_url", "chatgpt_base_url"),
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
    *("analytics", "feedback", "check_for_update_on_startup"),
)
_CODEX_ENV_FILTERS = ("inherit", "filters", "exclude", "include_only", "ignore_default_excludes")


class Login(NamedTuple):
    settings: Json
    env: dict[str, str]


def _folder(env: Mapping[str, str], variable: str, default: str) -> Path:
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), default))


def _read(path: Path, parse: Callable[[str], Any]) -> Json:
    try:
        return mapping(parse(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError):
        return {}


def claude_login(env: Mapping[str, str]) -> Login:
    user = _read(_folder(env, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json", parse_json)
    variables = {
        name: as_text(value)
        for name, value in mapping(user.get("env")).items()
        if name.upper().startswith(_CLAUDE_ENV) and name not in env
    }
    return Login({key: user[key] for key in _CLAUDE_SETTINGS if key in user}, variables)


def codex_login(env: Mapping[str, str]) -> Login:
    import tomllib  # `check` loads every adapter, and takes no turn

    folder = _folder(env, "CODEX_HOME", ".codex")
    user = _read(folder / "config.toml", tomllib.loads)
    user |= mapping(mapping(user.get("profiles")).get(str(user.get("profile"))))
    settings = {key: user[key] for key in _CODEX_SETTINGS if key in user}
    catalog = text(settings.get("model_catalog_json"))
    if catalog and not catalog.startswith("~"):  # in a flag, it would be relative to the worktree
        settings["model_catalog_json"] = str(folder / catalog)
    # These only keep variables away from the model's commands.
    policy = mapping(user.get("shell_environment_policy"))
    if filters := {key: policy[key] for key in _CODEX_ENV_FILTERS if key in policy}:
        settings["shell_environment_policy"] = filters
    secrets: dict[str, str] = {}

    def by_name(value: Any) -> str:
        """Settings travel in argv, which other users can read, so a secret goes by variable."""
        name = f"AGISTER_CODEX_SECRET_{len(secrets) + 1}"
        secrets[name] = as_text(value)
        return name

    for provider in map(mapping, mapping(settings.get("model_providers")).values()):
        if "experimental_bearer_token" in provider:
            provider.setdefault("env_key", by_name(provider.pop("experimental_bearer_token")))
        for header, value in mapping(provider.pop("http_headers", None)).items():
            provider.setdefault("env_http_headers", {}).setdefault(header, by_name(value))
    return Login(settings, secrets)
