"""What other workflow tools write in an expression, and how it is written here."""

import re

ROOTS = {
    **dict.fromkeys(("inputs", "input", "params", "parameters", "args", "vars"), "param"),
    **dict.fromkeys(("needs", "jobs", "nodes", "tasks"), "steps"),
    "matrix": "item",
}
FIELDS = {"outputs": "output", "result": "status", "outcome": "status", "conclusion": "status"}
_STATUS = 'give the earlier step on_failure: continue, and test steps.<node>.status == "{}"'
FUNCTIONS = {
    "success": "leave it out: a step runs only if none before it has stopped the run",
    "always": "leave it out, and give the earlier steps on_failure: continue",
    "failure": _STATUS.format("failed"),
    "contains": "write `part in whole`",
    "startsWith": "write text.startswith(start)",
    "endsWith": "write text.endswith(end)",
    "fromJSON": "give the command format: json, and read its output.json",
    "toJSON": "leave it out: a list or map in a text is written as JSON",
}
_OPERATORS = {"&&": " and ", "||": " or ", "!": "not "}
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|(\s*&&|\s*\|\||!(?!=))\s*|(?<![\w.])(?:github\.event\.)?(\w+)((?:\.[\w-]+)+)"""
)


def translated(source: str) -> str:
    """Rewrite the inside of a `${{ }}` with the names and operators of an expression here."""
    return _TOKEN.sub(_token, source).strip()


def _token(match: re.Match[str]) -> str:
    operator, root, rest = match.groups()
    if operator or not root:
        return _OPERATORS[operator.strip()] if operator else match[0]
    root, keys = ROOTS.get(root, root), rest.split(".")[1:]
    if root == "steps" and len(keys) > 1:
        keys[1] = FIELDS.get(keys[1], keys[1])
    return root + "".join(f".{key}" if key.isidentifier() else f"[{key!r}]" for key in keys)
