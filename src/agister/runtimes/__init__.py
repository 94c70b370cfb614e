"""One adapter for each agent CLI: a turn in, argv out; output in, typed signals out."""

from agister.runtimes import (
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
from agister.runtimes.base import Adapter

ADAPTERS: dict[str, Adapter] = {
    "claude-code": claude_code,
    "codex": codex,
    "opencode": opencode,
    "pi": pi,
    "aider": aider,
    "vibe": vibe,
    "gemini": gemini,
    "acp": acp,
    "command": command,
    "scripted": scripted,
}
