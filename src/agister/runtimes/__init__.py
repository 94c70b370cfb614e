"""One adapter for each agent CLI: a turn in, argv out; output in, typed signals out."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from agister.runtimes.adapters import (
        acp,
        aider,
        claude_code,
        codex,
        command,
        gemini,
        opencode,
        pi,
        scripted,
        vibe,
    )
    from agister.runtimes.protocol import Adapter

    _TYPE_CHECKED: list[Adapter] = [
        claude_code,
        codex,
        opencode,
        pi,
        aider,
        vibe,
        gemini,
        acp,
        command,
        scripted,
    ]

# Each adapter, with the variables that its CLI sets for its own children. No program of a run
# inherits those, and they stand here so that a run imports only the adapters that it uses.
ADAPTERS: dict[str, tuple[str, ...]] = {
    "claude-code": (
        *("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT"),
        *("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SIMPLE", "CLAUDE_PROJECT_DIR", "CLAUDE_PID"),
        *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_EXECPATH"),
        *("CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_EFFORT"),
        *("CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS"),
        "AI_AGENT",
    ),
    "codex": (
        *("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_VERSION", "CODEX_CI"),
        *("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_MANAGED_BY_NPM"),
        *("CODEX_MANAGED_PACKAGE_ROOT", "CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS"),
    ),
    "opencode": ("OPENCODE", "OPENCODE_PID"),
    "pi": (
        *("PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE", "PI_MODEL", "PI_PROVIDER"),
        *("PI_REASONING_LEVEL", "AI_AGENT"),
    ),
    "aider": (),
    "vibe": (),
    "gemini": ("GEMINI_CLI",),
    "acp": (),
    "command": (),
    "scripted": (),
}


def adapter_named(name: str) -> "Adapter":
    return cast("Adapter", import_module(f"{__name__}.adapters.{name.replace('-', '_')}"))
