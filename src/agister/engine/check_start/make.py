"""Read a plain Makefile. Even `make -n` runs some of one, so make itself is not asked."""

import re
from functools import partial
from pathlib import Path

from agister.common.text import one_line
from agister.engine.check_start.files import missing
from agister.engine.check_start.model import (
    CommandContext,
    Obstacle,
    Script,
    exists,
    is_file,
    read_small,
)

NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"(?m)^ *([^\s#:=][^#:=\n]*)::?(?![:=])([^#\n]*).*\n((?:\t.*\n|#.*\n|\n)*)")
_VARIABLE = re.compile(r"(?m)^ *(\w+)[ \t]*([:?+!]*)=[ \t]*([^#\n]*)")
_REFERENCE = re.compile(r"\$[({](\w+)[)}]")
# With any of these, the text alone does not say which rules there are, or how they run.
_DYNAMIC = re.compile(
    r"(?m)^ *(?:[-s]?include|ifn?eq|ifn?def|define|override|vpath|VPATH|MAKEFLAGS|\$[({]\w+ "
    r"|\.(?:DEFAULT\b|ONESHELL|IGNORE|RECIPEPREFIX))"
)
_OWN_ENVIRONMENT = re.compile(r"(?m)^(?!\t).*\b(?:\w*PATH|SHELL|SHELLFLAGS)[ \t]*[:?+!]*=")
_TARGET = re.compile(r"\w[\w./-]*")
_HARMLESS_OPTION = re.compile(r"-j\d*|-s|--silent|--no-print-directory")


def makefile_in(folder: Path) -> Path | None:
    return next((folder / name for name in NAMES if is_file(folder / name)), None)


def make_scripts(arguments: list[str], place: CommandContext) -> Obstacle | list[Script]:
    """Return the first lines that make would run, or nothing if they cannot be known."""
    targets = [word for word in arguments if not _HARMLESS_OPTION.fullmatch(word)]
    if len(targets) > 1 and targets[0] == "-C":
        return make_scripts(targets[2:], place._replace(cwd=place.path(targets[1])))
    if place.env.get("MAKEFILES") or not all(map(_TARGET.fullmatch, targets)):
        return []
    if (path := makefile_in(place.cwd)) is None:
        for name in NAMES[:-1]:
            place = place.reading(place.cwd / name)
        return [] if _has_implicit_source(targets, place) else missing(place.cwd / NAMES[-1], place)
    text = read_small(path)
    if text is None or not targets or _DYNAMIC.search(text):
        return []
    joined = re.sub(r"\\\n[ \t]*", " ", text) + "\n"
    return _recipe(targets[0], path, joined, place.reading(path))


def _has_implicit_source(targets: list[str], place: CommandContext) -> bool:
    """Make needs no rule for a file that exists, or for `test` beside `test.c` or `test.sh`."""
    return any(
        exists(place.cwd / target) or any(place.cwd.glob(f"{target}.[cCfFpsSoyl]*"))
        for target in targets
    )


def _recipe(
    target: str, makefile: Path, text: str, place: CommandContext
) -> Obstacle | list[Script]:
    rules: list[tuple[str, str, str]] = _RULE.findall(text)  # names, prerequisites and recipe
    own = [rule for rule in rules if target in rule[0].split()]
    is_phony = any(".PHONY" in names and target in needs.split() for names, needs, _ in rules)
    if not is_phony and _has_implicit_source([target], place):
        return []
    if not own:
        if is_phony or any(re.search("[%$]", names) for names, _, _ in rules):
            return []
        return place.obstacle(f"{place.shown(makefile)} has no target {one_line(target)}", "add it")
    # A prerequisite may install what the recipe runs.
    if any(needs.strip() for _, needs, _ in own) or _OWN_ENVIRONMENT.search(text):
        return []
    lines = [line.lstrip("\t @+") for line in own[-1][2].splitlines() if line[:1] == "\t"]
    # Make ignores the failure of a line that starts with a dash.
    lines = [f"{line[1:]} || true" if line[:1] == "-" else line for line in lines]
    for _ in range(4):  # a variable may be made of others
        lines = [_REFERENCE.sub(partial(_value, text, place), line)[:4096] for line in lines]
    return [Script(line, place) for line in lines]


def _value(text: str, place: CommandContext, reference: re.Match[str]) -> str:
    match [(how, value) for name, how, value in _VARIABLE.findall(text) if name == reference[1]]:
        case [("?", value)]:
            return place.env.get(reference[1], str(value))
        case [("" | ":" | "::", value)]:
            return str(value)
    return reference[0]
