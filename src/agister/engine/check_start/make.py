"""Read a plain Makefile. Even `make -n` runs some of one, so make itself is not asked."""

import re
from pathlib import Path

from agister.common.text import one_line
from agister.engine.check_start.files import missing
from agister.engine.check_start.model import Obstacle, Place, Script, exists, is_file, read_small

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
_HARMLESS_OPTION = re.compile(r"-j\d*|-s|--silent|--no-print-directory")


def makefile_in(folder: Path) -> Path | None:
    return next((folder / name for name in NAMES if is_file(folder / name)), None)


def make_scripts(arguments: list[str], place: Place) -> Obstacle | list[Script]:
    """Return the first lines that make would run, or nothing if they cannot be known."""
    match [word for word in arguments if not _HARMLESS_OPTION.fullmatch(word)]:
        case ["-C", folder, *rest]:
            return make_scripts(rest, place._replace(cwd=place.path(folder)))
        case [*targets] if all(re.fullmatch(r"\w[\w./-]*", target) for target in targets):
            pass
        case _:
            return []
    if place.env.get("MAKEFILES"):
        return []
    if (path := makefile_in(place.cwd)) is None:
        for name in NAMES[:-1]:
            place = place.reading(place.cwd / name)
        return [] if _has_implicit_source(targets, place) else missing(place.cwd / NAMES[-1], place)
    text = read_small(path)
    if text is None or not targets or _DYNAMIC.search(text):
        return []
    return _Makefile(path, text, place.reading(path)).first_lines(targets[0])


def _has_implicit_source(targets: list[str], place: Place) -> bool:
    """Make needs no rule for a file that exists, or for `test` beside `test.c` or `test.sh`."""
    return any(
        exists(place.cwd / target) or any(place.cwd.glob(f"{target}.[cCfFpsSoyl]*"))
        for target in targets
    )


class _Makefile:
    def __init__(self, path: Path, text: str, place: Place) -> None:
        self._path = path
        self._text = re.sub(r"\\\n[ \t]*", " ", text) + "\n"
        self._place = place
        self._rules: list[tuple[str, str, str]] = _RULE.findall(self._text)

    def first_lines(self, target: str) -> Obstacle | list[Script]:
        rules = [rule for rule in self._rules if target in rule[0].split()]
        phony = [
            name for names, needs, _ in self._rules if ".PHONY" in names for name in needs.split()
        ]
        if target not in phony and _has_implicit_source([target], self._place):
            return []
        if not rules:
            if target in phony or any(re.search("[%$]", rule[0]) for rule in self._rules):
                return []
            reason = f"{self._place.shown(self._path)} has no target {one_line(target)}"
            return self._place.obstacle(reason, "add it")
        # A prerequisite may install what the recipe runs.
        if any(needs.strip() for _, needs, _ in rules) or _OWN_ENVIRONMENT.search(self._text):
            return []
        lines = [line.lstrip("\t @+") for line in rules[-1][2].splitlines() if line[:1] == "\t"]
        # Make ignores the failure of a line that starts with a dash.
        lines = [f"{line[1:]} || true" if line[:1] == "-" else line for line in lines]
        return [Script(self._expanded(line), self._place) for line in lines]

    def _expanded(self, line: str) -> str:
        for _ in range(4):  # a variable may be made of others
            line = _REFERENCE.sub(self._value, line)[:4096]
        return line

    def _value(self, reference: re.Match[str]) -> str:
        name = reference[1]
        definitions = [(how, value) for n, how, value in _VARIABLE.findall(self._text) if n == name]
        match definitions:
            case [("?", value)]:
                return self._place.env.get(name, str(value))
            case [("" | ":" | "::", value)]:
                return str(value)
        return reference[0]
