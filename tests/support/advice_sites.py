"""Find each place in the source that names a command for the user to run.

A site is written `cli/doctor.py _home: agister init`: its file, its function, and the command's
first words, with `?` for a command that is only known at run time.
"""

import ast
import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src/agister"
PROGRAMS = (
    "agister|git|chmod|chown|pip|pipx|uv|poetry|npm|npx|pnpm|yarn|cargo|claude|codex|gemini"
    "|opencode|pi|vibe|bash|python3?|rm|mv|cp|mkdir|kill|make|sudo|sysctl|apt|apt-get|brew|git-crypt"
)
_WORDS = r"((?: [a-z][a-z-]*\b(?![./=])){0,2})"
_QUOTED = re.compile(rf"`({PROGRAMS})(?=[ `]){_WORDS}")
_AFTER_A_VERB = "(?:(?<=run )|(?<=with )|(?<=by ))(?:git|chmod|pip|npm)(?= )"
_BARE = re.compile(rf"(?<![`\w/.-])(agister(?= [a-z]+\b)|{_AFTER_A_VERB}){_WORDS}")
_COMPUTED = re.compile(r"(?:\b(?:run|with|or|try|see|then|by) `|; `| \(`|\bwith: )\{(?!\d)")
# The functions that build a command, and the words that they begin it with.
_COMMAND_BUILDERS = {
    **dict.fromkeys(("agister_command", "agister_command_here", "agister_command_in"), "agister"),
    **dict.fromkeys(("agister", "command_line"), "agister"),
    "git_command": "git",
    "stash_command": "git stash",
    "verify_advice": "agister runs verify",
    "extra_advice": "pip install",
    "Suggestion": "?",
}


def sites_in(source):
    found = set()
    for path in source.rglob("*.py"):
        tree = ast.parse(path.read_text())
        for function, nodes in _by_function(tree, "-").items():
            where = f"{path.relative_to(source)} {function}"
            found |= {f"{where}: {command}" for command in _commands(nodes)}
    return found


def _by_function(node, function, found=None):
    """Group the calls and strings, docstrings aside, by the innermost function around them."""
    found = {} if found is None else found
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant):
            continue
        if isinstance(child, ast.Call | ast.JoinedStr) or (
            isinstance(child, ast.Constant) and not isinstance(node, ast.JoinedStr)
        ):
            found.setdefault(function, []).append(child)
        is_function = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
        _by_function(child, child.name if is_function else function, found)
    return found


def _commands(nodes):
    """Return the first words of each command that these calls and strings name."""
    built = {_built_command(node) for node in nodes if isinstance(node, ast.Call)} - {None}
    texts = [_text(node) for node in nodes if not isinstance(node, ast.Call)]
    written = {
        "".join(found)
        for text in texts
        for each in (_QUOTED, _BARE)
        for found in each.findall(text)
    }
    known = (built | written) - {"?"}
    is_computed = "?" in built or (not built and any(map(_COMPUTED.search, texts)))
    return known | ({"?"} if is_computed else set())


def _built_command(call):
    """Return the first words of the command that this call builds, or None if it builds none."""
    start = _COMMAND_BUILDERS.get(getattr(call.func, "id", None))
    if start not in ("agister", "git"):
        return start
    constants = (arg.value for arg in call.args[:3] if isinstance(arg, ast.Constant))
    words = [word for word in constants if re.fullmatch(r"[a-z][a-z-]*", str(word))]
    return " ".join([start, *words[: 2 if start == "agister" else 1]])


def _text(node):
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    parts = (
        part.value if isinstance(part, ast.Constant) else f"{{{ast.unparse(part.value)}}}"
        for part in node.values
    )
    return "".join(parts)
