"""The flags and settings that hold Codex to the plan, and to what its user forbids."""

from typing import NamedTuple

from agister.runtimes.coerce import Json, as_dict
from agister.runtimes.config import codex as config
from agister.runtimes.protocol import TurnRequest
from agister.runtimes.sandbox.codex import denied_paths

UNCONFINED = "danger-full-access"
_PROFILES = {"read-only": ":read-only", "workspace-write": ":workspace"}


class CodexPolicy(NamedTuple):
    flags: list[str]
    settings: Json
    notices: tuple[str, ...] = ()


def confinement(turn: TurnRequest, carried: Json) -> CodexPolicy:
    mode, denied = turn.primitives[0], config.denied_paths(turn.place)
    forbids = config.forbids_commands(turn.place)
    rules = [] if forbids else ["--ignore-rules"]
    if turn.is_sandboxed:  # its own cannot start inside Agister's, which takes its place
        patterns = [name for name, path in denied_paths(turn).items() if path is None]
        notices = (
            f"the sandbox cannot hide {name}, which Codex's profile denies" for name in patterns
        )
        return CodexPolicy([*rules, "-s", UNCONFINED], {}, tuple(notices))
    writable, settings = _private_temp(turn, carried)
    if mode in _PROFILES and (denied or forbids):
        return CodexPolicy(rules, settings | _profile(turn, writable, denied))
    settings |= {
        "sandbox_workspace_write.writable_roots": writable,
        "sandbox_workspace_write.network_access": "network" in turn.granted,
        "sandbox_workspace_write.exclude_slash_tmp": "host.write" not in turn.granted,
        "sandbox_workspace_write.exclude_tmpdir_env_var": "host.write" not in turn.granted,
    }
    warning = f"in {mode}, Codex can read the paths that your permission profile denies"
    return CodexPolicy([*rules, "-s", mode], settings, (warning,) if denied else ())


def _profile(turn: TurnRequest, writable: list[str], denied: Json) -> Json:
    """Express the sandbox mode as a permission profile, since only a profile can deny a path."""
    # An allow rule runs its command outside the sandbox, unless the profile denies some path.
    # Codex loads a user's allow rules and forbidden ones together, so one path is always denied.
    closed = turn.scratch / "closed"
    closed.mkdir()
    filesystem: Json = {str(closed): "deny", **dict.fromkeys(writable, "write")}
    if writable:
        filesystem |= {":tmpdir": "read", ":slash_tmp": "read"}
    mode = turn.primitives[0]
    profile = {
        "extends": _PROFILES[mode],
        "filesystem": filesystem | denied,
        "network": {"enabled": mode == "workspace-write" and "network" in turn.granted},
    }
    return {"default_permissions": "agister", "permissions.agister": profile}


def _private_temp(turn: TurnRequest, carried: Json) -> tuple[list[str], Json]:
    """Give the turn a writable temp directory, or tools such as pytest would use the worktree."""
    if turn.primitives[0] != "workspace-write" or "host.write" in turn.granted:
        return [], {}
    folder = turn.scratch / "tmp"
    folder.mkdir()
    settings: Json = {"shell_environment_policy.set.TMPDIR": str(folder)}
    only = as_dict(carried.get("shell_environment_policy")).get("include_only")
    if only and isinstance(only, list):  # it applies after `set`
        settings["shell_environment_policy.include_only"] = [*only, "TMPDIR"]
    return [str(folder)], settings
