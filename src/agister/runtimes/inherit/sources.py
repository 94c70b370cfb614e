"""The files of each part of a team's configuration, for each CLI, with the user's first."""

from collections.abc import Mapping
from pathlib import Path, PurePath

from agister.common.jsonvalues import parse_json
from agister.runtimes.coerce import Json, as_dict, as_str, as_strs
from agister.runtimes.config.files import parse_jsonc, parse_toml
from agister.runtimes.inherit.front_matter import split_front_matter
from agister.runtimes.protocol import TeamSource

# The others could widen the plan: a permission mode, a sandbox, servers, hooks, a worktree.
_CLAUDE_SUBAGENT = ("name", "description", "tools", "disallowedTools", "model", "effort", "color")
_CODEX_SUBAGENT = ("description", "developer_instructions", "model", "model_reasoning_effort")


def _folder(env: Mapping[str, str], variable: str, default: str) -> Path:
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), default))


def _table(values: object, key: str) -> Json:
    return as_dict(as_dict(values).get(key))


def _hooks(values: object) -> Json:
    return {event: v for event, v in _table(values, "hooks").items() if isinstance(v, list) and v}


def _claude_hooks(text: str, _: str) -> Json:
    values = as_dict(parse_json(text))
    return {"disableAllHooks": True} if values.get("disableAllHooks") is True else _hooks(values)


def _claude_subagent(text: str, file: str) -> Json:
    fields, prompt = split_front_matter(text)
    if not (description := as_str(fields.get("description"))):
        return {}  # a note, which Claude Code skips too
    definition: Json = {"description": description, "prompt": prompt.strip() or description}
    definition |= {key: fields[key] for key in ("model", "effort") if as_str(fields.get(key))}
    for key in ("tools", "disallowedTools"):
        names = as_strs(fields.get(key)) or as_str(fields.get(key)).split(",")
        if names := [name.strip() for name in names if name.strip()]:
            definition[key] = names
    if (turns := as_str(fields.get("maxTurns"))).isdecimal() and int(turns):
        definition["maxTurns"] = int(turns)
    name = as_str(fields.get("name")) or PurePath(file).stem
    dropped = [key for key in fields if key not in (*_CLAUDE_SUBAGENT, "maxTurns")]
    return {"name": name, "definition": definition, "dropped": dropped}


def _codex_subagent(text: str, file: str) -> Json:
    fields = parse_toml(text)
    name = as_str(fields.get("name")) or PurePath(file).stem
    kept = {key: fields[key] for key in _CODEX_SUBAGENT if as_str(fields.get(key))}
    dropped = [key for key in fields if key not in (*_CODEX_SUBAGENT, "name")]
    return {"name": name, "definition": {"description": name} | kept, "dropped": dropped}


def claude_code(env: Mapping[str, str]) -> list[TeamSource]:
    own = _folder(env, "CLAUDE_CONFIG_DIR", ".claude")
    state = _folder(env, "CLAUDE_CONFIG_DIR", "") / ".claude.json"
    settings = (own / "settings.json", ".claude/settings.json", ".claude/settings.local.json")
    return [
        *(
            TeamSource("mcp", path, read=lambda text, _: _table(parse_json(text), "mcpServers"))
            for path in (state, ".mcp.json")
        ),
        *(TeamSource("skills", path) for path in (own / "skills", ".claude/skills")),
        TeamSource("rules", own / "CLAUDE.md", has_imports=True),
        TeamSource("rules", own / "rules", ".md", has_imports=True),
        TeamSource("rules", ".claude/rules", ".md", has_imports=True),
        TeamSource("rules", "CLAUDE.local.md", has_imports=True),
        *(
            TeamSource("subagents", path, ".md", _claude_subagent)
            for path in (own / "agents", ".claude/agents")
        ),
        *(TeamSource("hooks", path, read=_claude_hooks) for path in settings),
    ]


def codex(env: Mapping[str, str]) -> list[TeamSource]:
    own = _folder(env, "CODEX_HOME", ".codex")
    configs = (own / "config.toml", ".codex/config.toml")
    skills = (own / "skills", _folder(env, "", ".agents/skills"), ".codex/skills", ".agents/skills")

    def instructions(text: str, _: str) -> str:
        return as_str(parse_toml(text).get("developer_instructions"))

    return [
        *(
            TeamSource("mcp", path, read=lambda text, _: _table(parse_toml(text), "mcp_servers"))
            for path in configs
        ),
        *(TeamSource("skills", path) for path in skills),
        TeamSource("rules", own / "AGENTS.md", loads_itself=True),
        TeamSource("rules", own / "AGENTS.override.md", loads_itself=True),
        *(TeamSource("rules", path, read=instructions) for path in configs),
        *(
            TeamSource("subagents", path, ".toml", _codex_subagent)
            for path in (own / "agents", ".codex/agents")
        ),
        *(
            TeamSource("hooks", path, read=lambda text, _: _hooks(parse_json(text)))
            for path in (own / "hooks.json", ".codex/hooks.json")
        ),
        *(TeamSource("hooks", path, read=lambda t, _: _hooks(parse_toml(t))) for path in configs),
    ]


def opencode(env: Mapping[str, str]) -> list[TeamSource]:
    own = _folder(env, "XDG_CONFIG_HOME", ".config") / "opencode"
    shared, names = (".agents/skills", ".claude/skills"), ("opencode.json", "opencode.jsonc")
    skills: list[Path | str] = [*(_folder(env, "", p) for p in shared), own / "skills", *shared]
    skills.append(".opencode/skills")
    configs: list[Path | str] = [*(own / name for name in names), *names]
    return [
        *(
            TeamSource("mcp", path, read=lambda text, _: _table(parse_jsonc(text), "mcp"))
            for path in configs
        ),
        *(TeamSource("skills", path) for path in skills),
        TeamSource("rules", own / "AGENTS.md", loads_itself=True),
    ]


def pi(env: Mapping[str, str]) -> list[TeamSource]:
    own = _folder(env, "PI_CODING_AGENT_DIR", ".pi/agent")
    skills = (_folder(env, "", ".agents/skills"), own / "skills", ".agents/skills", ".pi/skills")
    return [
        *(TeamSource("skills", path) for path in skills),
        TeamSource("rules", own / "AGENTS.md", loads_itself=True),
        TeamSource("rules", own / "APPEND_SYSTEM.md", loads_itself=True),
        TeamSource("rules", ".pi/APPEND_SYSTEM.md"),
    ]
