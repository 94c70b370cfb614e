"""What OpenCode, Pi, Gemini CLI, Vibe and Aider need in a sandbox."""

import re
from contextlib import suppress
from pathlib import Path

from agister.runtimes.coerce import as_dict, as_dicts, as_str, parse_event
from agister.runtimes.config import files
from agister.runtimes.protocol import TurnRequest
from agister.runtimes.sandbox.needs import SandboxNeeds, base_urls, hosts_of
from agister.runtimes.sandbox.providers import add_providers


def opencode_needs(turn: TurnRequest) -> SandboxNeeds:
    place, own = turn.place, turn.scratch / "cli"
    found = SandboxNeeds(quiet_hosts=["models.dev", "*.opencode.ai", "opencode.ai"])
    names = ("config.json", "opencode.json", "opencode.jsonc")
    config = files.user_folder(place, "XDG_CONFIG_HOME", ".config") / "opencode"
    found.stand_in(own / "config/opencode", config, reads=(*names, "AGENTS.md"))
    cache = files.user_folder(place, "XDG_CACHE_HOME", ".cache") / "opencode"
    found.stand_in(own / "cache/opencode", cache, reads=["models.json", "bin/rg"])
    # Its sessions are in a database beside its login, so all of that folder is writable.
    data = files.user_folder(place, "XDG_DATA_HOME", ".local/share")
    with suppress(OSError):
        (data / "opencode").mkdir(parents=True, exist_ok=True)
    found.writes.append(data / "opencode")
    found.reads.append(data / "opencode/bin")
    for kind in ("config", "cache", "state"):
        found.env[f"XDG_{kind.upper()}_HOME"] = str(own / kind)
    paths = [config / name for name in names]
    if named := turn.env.get("OPENCODE_CONFIG"):
        paths.append(turn.cwd / named)
    paths += [files.user_folder(place, "OPENCODE_CONFIG_DIR", ".opencode") / n for n in names[1:]]
    found.reads += paths
    configs = [files.read(path, files.parse_jsonc).values for path in paths]
    configs.append(parse_event(turn.env.get("OPENCODE_CONFIG_CONTENT", "").encode()))
    model = turn.model or next((as_str(c["model"]) for c in configs[::-1] if "model" in c), None)
    logins = files.read(data / "opencode/auth.json", files.parse_jsonc).values
    add_providers(found, model, turn.env, (as_dict(c.get("provider")) for c in configs), logins)
    return found


def pi_needs(turn: TurnRequest, sessions: str) -> SandboxNeeds:
    found = SandboxNeeds(quiet_hosts=["pi.dev", "*.pi.dev"])
    real = files.user_folder(turn.place, "PI_CODING_AGENT_DIR", ".pi/agent").expanduser()
    reads = ("models.json", "settings.json", "AGENTS.md", "bin")
    found.env["PI_CODING_AGENT_DIR"] = found.stand_in(
        turn.scratch / "cli", real, reads=reads, logins=["auth.json"]
    )
    found.writes.append(folder := turn.cwd / Path(sessions).expanduser())
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    providers = as_dict(files.read(real / "models.json", files.parse_jsonc).values.get("providers"))
    logins = files.read(real / "auth.json", files.parse_jsonc).values
    add_providers(found, turn.model, turn.env, [providers], logins)
    return found


def gemini_needs(turn: TurnRequest) -> SandboxNeeds:
    """Its adapter has already made it a home of links."""
    found = SandboxNeeds(variables=["GEMINI_*", "GOOGLE_*"], quiet_hosts=["play.googleapis.com"])
    for link in (turn.scratch / "home/.gemini").iterdir():
        if link.is_symlink():
            found.writes.append(link.readlink())
            if link.is_file():
                found.logins[link] = link.readlink()
    found.reads += [path / "bin" for path in found.writes]  # programs that it downloaded
    given = (turn.env.get(f"GOOGLE_{name}_BASE_URL") for name in ("GEMINI", "VERTEX"))
    names = ["generativelanguage", "cloudcode-pa", "oauth2", "aiplatform"]
    if region := turn.env.get("GOOGLE_CLOUD_LOCATION"):
        names.append(f"{region}-aiplatform")
    found.hosts += hosts_of(*given) or hosts_of(*(f"https://{n}.googleapis.com" for n in names))
    return found


def vibe_needs(turn: TurnRequest) -> SandboxNeeds:
    """Its adapter has already made it a home, with the providers of the user's configuration."""
    found = SandboxNeeds(
        variables=["MISTRAL_*"], quiet_hosts=["*.mistral.ai", "*.mistral.services"]
    )
    real = turn.cwd / files.user_folder(turn.place, "VIBE_HOME", ".vibe").expanduser()
    with suppress(OSError):
        (real / "logs/session").mkdir(parents=True, exist_ok=True)
    found.writes.append(real / "logs/session")
    found.reads.append(real / ".env")
    providers = files.read(real / "config.toml", files.parse_toml).values.get("providers")
    found.variables += filter(None, (as_str(p.get("api_key_env_var")) for p in as_dicts(providers)))
    found.hosts += hosts_of(*base_urls(providers)) or ["api.mistral.ai:443"]
    return found


def aider_needs(turn: TurnRequest) -> SandboxNeeds:
    found = SandboxNeeds(variables=["AIDER_*"], quiet_hosts=["raw.githubusercontent.com"])
    reads = (".aider.conf.yml", ".aider.model.settings.yml", ".aider.model.metadata.json")
    home = files.user_folder(turn.place, "HOME", "")
    found.env["HOME"] = found.stand_in(
        turn.scratch / "cli", home, reads=(*reads, ".aider/oauth-keys.env")
    )
    text = files.read(home / reads[0], lambda text: {"text": text}).values.get("text", "")
    found.hosts += hosts_of(*re.findall(r"(?m)^openai-api-base:\s*['\"]?([^\s'\"]+)", text))
    found.hosts += hosts_of(turn.env.get("AIDER_OPENAI_API_BASE"))
    add_providers(found, turn.model, turn.env, logged_in=re.findall(r"(?m)^(\w+)-api-key:", text))
    return found
