"""Check a SKILL.md against the Agent Skills format."""

import posixpath
import re
from collections.abc import Iterator

from agister.guards.report import Issue
from agister.guards.skills.reading import text_field
from agister.guards.skills.rules import INCOMPLETE, INVALID, NAME
from agister.runtimes.inherit.front_matter import split_front_matter

_MAX_NAME = 64
_MAX_LENGTHS = {"description": 1024, "compatibility": 500}


def front_matter_issues(path: str, text: str, *, is_required: bool, own: str) -> Iterator[Issue]:
    """`is_required` if it is in a CLI's folder. `own` is its folder's name."""
    rule = INVALID if is_required else INCOMPLETE
    fields, body = split_front_matter(text)
    if body == text:
        if re.match(r"---[ \t]*\n(?!---)", text):
            yield rule.at(path, 1, "the front matter has no end", "close it with a line of ---")
        else:
            fix = "start the file with a line of ---, `name:`, `description:` and another ---"
            yield rule.at(path, 1, "the file does not start with front matter", fix)
        return
    block = text[: len(text) - len(body)].rstrip().removesuffix("---")
    yield from _yaml_issues(path, block)
    if not text_field(fields, "description") and not _has_lines_below(block, fields):
        fix = "add `description:` with a text that says what the skill does and when to use it"
        yield rule.at(path, _line_of(block, "description"), "the skill has no description", fix)
    for field, limit in _MAX_LENGTHS.items():
        if len(text_field(fields, field)) > limit:
            message = f"`{field}` is over the format's limit of {limit:,} characters"
            yield INCOMPLETE.at(path, _line_of(block, field), message, "move details to the body")
    yield from _name_issues(path, _line_of(block, "name"), text_field(fields, "name"), own)


def _has_lines_below(block: str, fields: dict[str, object]) -> bool:
    """Whether the description starts on the next line of a block that was read line by line."""
    below = re.search(r"(?m)^description:[ \t]*\n[ \t]+\S", block)
    return bool(below) and fields.get("description") == ""


def _line_of(block: str, field: str) -> int:
    found = re.search(rf"(?m)^{field}[ \t]*:", block)
    return block.count("\n", 0, found.start()) + 1 if found else 1


def _yaml_issues(path: str, block: str) -> Iterator[Issue]:
    import yaml  # slow to import

    try:
        yaml.compose(block, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # The parser's own words quote the text, which may hold a secret.
        mark = error.problem_mark if isinstance(error, yaml.MarkedYAMLError) else None
        fix = "quote a value that holds `: ` or starts with a sign such as [ or *; indent by spaces"
        line = min(mark.line + 1, block.count("\n")) if mark else 1
        yield INCOMPLETE.at(path, line, "the front matter is not valid YAML", fix)


def _is_well_formed(name: str) -> bool:
    words = name.split("-")
    return len(name) <= _MAX_NAME and name == name.lower() and all(map(str.isalnum, words))


def _name_issues(path: str, line: int, name: str, own: str) -> Iterator[Issue]:
    form = f"up to {_MAX_NAME} lower-case letters, digits and single hyphens"
    fix = f"write `name: {own}`" if _is_well_formed(own) else f"give it a name of {form}"
    if own and not _is_well_formed(own):
        fix += f", and rename {posixpath.dirname(path)} to match"
    if not name:
        yield NAME.at(path, line, "the skill has no name", fix)
    elif not _is_well_formed(name):
        yield NAME.at(path, line, f"the name is not {form}", fix)
    elif own and name != own:
        yield NAME.at(path, line, "the name is not that of the skill's folder", fix)
