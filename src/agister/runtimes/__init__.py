"""One adapter for each agent CLI: a turn in, argv out; output in, typed signals out."""

from agister.runtimes import claude_code, codex, command, scripted
from agister.runtimes.base import Adapter

ADAPTERS: dict[str, Adapter] = {
    "claude-code": claude_code,
    "codex": codex,
    "command": command,
    "scripted": scripted,
}
