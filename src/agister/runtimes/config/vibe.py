"""Vibe's `config.toml`: the providers, the models and the tools that are switched off."""

from collections.abc import Iterator
from pathlib import Path

from agister.common.errors import RunError
from agister.common.text import listing
from agister.runtimes.coerce import as_dict, as_dicts, as_str, as_strs
from agister.runtimes.config import files
from agister.runtimes.config.files import ConfigFile, as_toml
from agister.runtimes.protocol import ConfigPlace, LeftOut, TurnRequest

_BUILT_IN_MODEL = "mistral-medium-3.5"
# How to reach a model, and what not to report.
_CARRIED = (
    *("active_model", "providers", "models", "allowed_models", "compaction_model"),
    *("vision_model", "utility_models", "auto_compact_threshold", "api_timeout"),
    *("api_stream_idle_timeout", "enable_system_trust_store", "enable_telemetry"),
    *("console_base_url", "vibe_base_url", "experiments"),
)


def _config_files(place: ConfigPlace) -> list[ConfigFile]:
    """Read the user's configuration, and then the project's."""
    user, named = Path(place.env.get("HOME", "/")), place.env.get("VIBE_HOME") or "~/.vibe"
    own = place.cwd / (user / named[2:] if named.startswith("~/") else named)
    folders = dict.fromkeys((own, *(folder / ".vibe" for folder in files.project_folders(place))))
    return [files.read(folder / "config.toml", files.parse_toml) for folder in folders]


def _check_model(model: str, user: ConfigFile) -> None:
    """Refuse an unknown alias, for which Vibe would send the work to its hosted default."""
    models = user.values.get("models")
    aliases = [as_str(entry.get("alias") or entry.get("name")) for entry in as_dicts(models)]
    known = dict.fromkeys([*aliases, *as_dict(models), _BUILT_IN_MODEL])
    if model not in known:
        fix = f"use one of {listing(known)}, or add it to {user.path}"
        raise RunError("runtime", f"Vibe has no model with the alias {model}", fix)


def _disabled(file: ConfigFile) -> list[str]:
    tools = as_dict(file.values.get("tools"))
    never = [name for name in tools if as_dict(tools[name]).get("permission") == "never"]
    return [*as_strs(file.values.get("disabled_tools")), *never]


def private_home(turn: TurnRequest) -> dict[str, str]:
    """Make a home without hooks, plugins or trusted folders, which no flag switches off."""
    configs = _config_files(turn.place)
    user, real = configs[0], configs[0].path.parent
    if user.problem:
        cause = f"cannot read {user.path} ({user.problem})"
        raise RunError("runtime", cause, "correct it, so that Vibe can start")
    if turn.model:
        _check_model(turn.model, user)
    settings = {key: user.values[key] for key in _CARRIED if key in user.values}
    settings["disabled_tools"] = [name for file in configs for name in _disabled(file)]
    home = turn.scratch / "home"
    home.mkdir()
    (home / "config.toml").write_text("".join(f"{k} = {as_toml(v)}\n" for k, v in settings.items()))
    if (real / ".env").exists():
        (home / ".env").symlink_to(real / ".env")
    return {"VIBE_HOME": str(home), "VIBE_SESSION_LOGGING__SAVE_DIR": str(real / "logs/session")}


def left_out(place: ConfigPlace) -> Iterator[LeftOut]:
    for index, file in enumerate(_config_files(place)):
        carried = ("disabled_tools", "tools", *(() if index else _CARRIED))
        tools = as_dict(file.values.get("tools"))
        # Vibe skips these lists under --auto-approve, without which it cannot work unattended.
        limited = (name for name in tools if as_dict(tools[name]).get("denylist"))
        guards = [f"tools.{name}.denylist" for name in limited]
        yield from files.report(file, (key for key in file.values if key not in carried), guards)
        hooks = files.read(file.path.with_name("hooks.toml"), files.parse_toml)
        yield from files.report(hooks, (), hooks.values)
