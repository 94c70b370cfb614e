"""What Codex needs in a sandbox."""

from pathlib import Path

from agister.runtimes.coerce import as_dict, as_str
from agister.runtimes.config import codex as config
from agister.runtimes.config import files
from agister.runtimes.protocol import TurnRequest
from agister.runtimes.sandbox.needs import SandboxNeeds, hosts_of

_READS = ("AGENTS.md", "AGENTS.override.md", "rules")


def sandbox_needs(turn: TurnRequest) -> SandboxNeeds:
    settings = config.login(turn.place, turn.command)[0] | _in_command(turn.command)
    providers = as_dict(settings.get("model_providers"))
    provider = as_dict(providers.get(as_str(settings.get("model_provider"))))
    keys = [provider.get("env_key"), *as_dict(provider.get("env_http_headers")).values()]
    found = SandboxNeeds(
        variables=["CODEX_*", *filter(None, map(as_str, keys))],
        quiet_hosts=["chatgpt.com", "*.chatgpt.com", "*.sentry.io", "*.oaistatic.com"],
        hidden=[path for path in denied_paths(turn).values() if path],
    )
    found.hosts += hosts_of(provider.get("base_url"))
    if not found.hosts or provider.get("requires_openai_auth"):
        found.variables.append("OPENAI_*")
        api = settings.get("openai_base_url") or turn.env.get("OPENAI_BASE_URL")
        chat = settings.get("chatgpt_base_url") or "https://chatgpt.com"
        found.hosts += hosts_of(api or "https://api.openai.com", chat, "https://auth.openai.com")
    if catalog := as_str(settings.get("model_catalog_json")):
        found.reads.append(Path(catalog).expanduser())
    real = files.user_folder(turn.place, "CODEX_HOME", ".codex")
    found.env["CODEX_HOME"] = found.stand_in(
        turn.scratch / "cli", real, reads=_READS, logins=["auth.json"], sessions=["sessions"]
    )
    found.shared_sessions.append(turn.scratch / "cli/sessions")
    return found


def denied_paths(turn: TurnRequest) -> dict[str, Path | None]:
    """Return the path of each entry that the user's profile denies, or None for a pattern."""
    home, paths = files.user_folder(turn.place, "HOME", ""), dict[str, Path | None]()
    for top, access in config.denied_paths(turn.place).items():
        base = home / top[2:] if top.startswith("~/") else turn.cwd / top
        if top in (":workspace_roots", ":project_roots"):
            base = turn.cwd
        for below in as_dict(access) or [""]:
            is_plain = not (set("*?[") & set(top + below) or base.name.startswith(":"))
            paths[f"{top}/{below}".removesuffix("/")] = base / below if is_plain else None
    return paths


def _in_command(command: tuple[str, ...]) -> dict[str, object]:
    """Read the settings that the agent's own command gives with `-c`."""
    lines = []
    for word in command[1:]:
        key, equals, value = word.removeprefix("--config=").partition("=")
        if equals and not key.startswith("-"):
            is_toml = value[:1] in ("'", '"', "{", "[") or value in ("true", "false")
            lines.append(f"{key} = {value if is_toml else files.as_toml(value)}")
    try:
        return files.parse_toml("\n".join(lines))
    except ValueError:
        return {}
