"""Let Gemini CLI read further folders."""

import re

from agister.runtimes.config.files import as_toml
from agister.runtimes.protocol import TurnRequest

_HIGHEST_PRIORITY = 999


def reading_flags(turn: TurnRequest) -> list[str]:
    """Include the folders, and deny the writes that including them would also allow."""
    if not turn.also_reads:
        return []
    # A relative path ends in the same way.
    ends = (re.escape("/".join(folder.parts[-3:])) for folder in turn.also_reads)
    rule = {
        "toolName": ["write_file", "replace"],
        "argsPattern": f'"file_path":"[^"]*(?:{"|".join(ends)})/',
        "decision": "deny",
        "priority": _HIGHEST_PRIORITY,
    }
    path = turn.scratch / "read-only.toml"
    lines = (f"{key} = {as_toml(value)}\n" for key, value in rule.items())
    path.write_text("[[rule]]\n" + "".join(lines), "utf-8")
    return ["--policy", str(path), *(f"--include-directories={f}" for f in turn.also_reads)]
