"""Choose how a file is read, by its name."""

from agister.common.files import plain_text
from agister.guards.impact.graph import keys, python_project, script_project
from agister.guards.impact.graph.keys import Facts, folder_of
from agister.guards.impact.graph.python_source import python_facts, started_modules
from agister.guards.impact.graph.script_source import script_facts
from agister.guards.impact.graph.strings import named_in


def is_scanned(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(
        name.endswith((*keys.SOURCE_ENDINGS, ".sh"))
        or "." not in name  # it may be a program
        or name in python_project.FILE_NAMES
        or script_project.JSON_FILE.fullmatch(name)
        or script_project.TOOL_FILE.fullmatch(name)
    )


def facts_of(path: str, data: bytes) -> Facts:
    name, text = path.rpartition("/")[2], plain_text(data.decode(errors="replace"))
    interpreter = text[:200].partition("\n")[0] if text.startswith("#!") else ""
    if script_project.JSON_FILE.fullmatch(name):
        return script_project.json_facts(path, text)
    if name.endswith(keys.SCRIPT_ENDINGS) or "node" in interpreter:
        facts = script_facts(path, text)
    elif name.endswith(keys.PYTHON_ENDINGS) or "python" in interpreter:
        facts = python_facts(path, text)
    elif name.endswith(".sh") or "sh" in interpreter:  # a test may reach code through it
        lines = [line for line in text.splitlines() if not line.lstrip().startswith("#")]
        named = named_in(lines, folder_of(path), runs=True, lists=False)
        facts = Facts({*named, *started_modules(lines)})
    else:
        facts = Facts()
    if name in python_project.FILE_NAMES:
        return python_project.project_facts(path, text, facts)
    if script_project.TOOL_FILE.fullmatch(name):
        return script_project.tool_facts(path, text, facts)
    return facts
