"""The examples that can be named without being copied. They are no layer, but a last resort."""

import shutil
from functools import reduce
from pathlib import Path

from msgspec import structs

from agister.settings.files import Ref, scan
from agister.settings.formats.kinds import TYPES
from agister.settings.merge import compose
from agister.settings.parse.convert import Converter
from agister.settings.parse.nodes import SettingsFile, SettingsNode

SHIPPED = "shipped"  # stands where a file's layer is named
EXAMPLES = Path(__file__).parent.parent / "examples"
DEFAULT_AGENT = Ref("agent", "default")
# Goal settings and tests would act without being named, and a verification is the repository's own.
KINDS = ("agent", "process", "workflow", "council", "brief", "prompt", "schema", "skill")
# By program, in order of preference. Aider has no shell, which the implementer requires.
RUNTIMES = {"claude": "claude-code"} | {p: p for p in ("codex", "opencode", "pi", "gemini", "vibe")}


def shipped_files() -> dict[Ref, Path]:
    return {ref: Path(str(place)) for ref, place in scan(EXAMPLES) if ref and ref.kind in KINDS}


def installed_programs() -> list[str]:
    return [program for program in RUNTIMES if shutil.which(program)]


def default_agent(program: str | None = None) -> bytes:
    """Write the agent `default` for `program`, or else for the first supported CLI on PATH."""
    runtime = RUNTIMES[program or next(filter(shutil.which, RUNTIMES), "claude")]
    text = (EXAMPLES / DEFAULT_AGENT.file_name).read_text()
    return text.replace("runtime: claude-code", f"runtime: {runtime}").encode()


def for_this_machine(ref: Ref, source: SettingsFile) -> SettingsFile:
    return structs.replace(source, data=default_agent()) if ref == DEFAULT_AGENT else source


def is_partial(kind: str, nodes: list[SettingsNode]) -> bool:
    """Return whether these files, nearest first, lack something that every such document needs."""
    node = reduce(compose, reversed(nodes))
    given = {key for key, field in node.fields.items() if field.value is not None}
    if kind == "process" and "extends" in given:
        return False
    if kind == "workflow" and not (given & {"steps", "call"} or given >= {"fan_out", "join"}):
        return True
    whole, part = Converter(), Converter(partial=True)
    whole.convert(node, TYPES[kind])
    part.convert(node, TYPES[kind])
    return len(whole.problems) > len(part.problems)
