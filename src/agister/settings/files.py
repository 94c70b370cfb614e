"""Which files of a folder are settings, and reading one."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from agister.common.errors import BadValue, reason
from agister.common.files import decode_text
from agister.common.size_limits import MAX_DOCUMENT, TooLarge, read_limited
from agister.common.text import tidy
from agister.settings.parse.nodes import SettingsFile, SettingsNode
from agister.settings.problems import Problem, UnreadableSettings

DOCUMENT_SUFFIXES = (".yaml", ".yml", ".toml")
FOLDERS = {
    "agent": "agents",
    "process": "processes",
    "workflow": "workflows",
    "council": "councils",
    "verify": "verifies",
    "brief": "briefs",
    "runtime": "runtimes",
    "test": "tests",
    "experiment": "experiments",
    "mcp": "mcp",
    "prompt": "prompts",
    "schema": "schemas",
    "skill": "skills",
}
WHOLE_SUFFIXES = {"prompt": ".md", "schema": ".json", "skill": "/SKILL.md"}
SINGLES = ("service", "goals", "exec", "guards", "blocks", "layer")


class _VirtualPath(Protocol):
    """A path in a commit, or in the settings that a request carries."""

    @property
    def name(self) -> str: ...
    def __truediv__(self, name: str) -> Self: ...
    def is_dir(self) -> bool: ...
    def is_file(self) -> bool: ...
    def iterdir(self) -> Iterator[Self]: ...
    def read_bytes(self) -> bytes: ...
    def size(self) -> int: ...
    def is_executable(self) -> bool: ...


Place = Path | _VirtualPath


class Ref(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return self.kind if self.kind in SINGLES else f"{self.kind}:{self.name}"

    @property
    def file_name(self) -> str:
        """Its file's path within a layer."""
        folder = "" if self.kind in SINGLES else f"{FOLDERS[self.kind]}/"
        return folder + self.name + WHOLE_SUFFIXES.get(self.kind, ".yaml")


def is_clutter(name: str) -> bool:
    """Return whether a file is hidden, an editor's backup or a README, and so ignored."""
    backup = name.endswith(("~", ".bak", ".orig", ".swp", ".swo", ".rej"))
    is_document = name.endswith((*DOCUMENT_SUFFIXES, ".json"))  # a workflow may be named readme
    readme = name.lower().partition(".")[0] == "readme" and not is_document
    return backup or readme or name.startswith((".", "#")) or name in ("Thumbs.db", "desktop.ini")


def listed(folder: Place) -> list[Place]:
    if not folder.is_dir():
        return []
    return sorted((p for p in folder.iterdir() if not is_clutter(p.name)), key=lambda p: p.name)


def scan(folder: Place) -> Iterator[tuple[Ref | None, Place]]:
    """Yield each settings file of a layer with its ref, and each stray file with None."""
    for entry in listed(folder):
        stem, dot, suffix = entry.name.rpartition(".")
        if stem in SINGLES and dot + suffix in DOCUMENT_SUFFIXES:
            yield Ref(stem, stem), entry
    for kind, name in FOLDERS.items():
        for entry in listed(folder / name):
            stem, dot, suffix = entry.name.rpartition(".")
            suffixes = (WHOLE_SUFFIXES[kind],) if kind in WHOLE_SUFFIXES else DOCUMENT_SUFFIXES
            if kind == "skill" and (entry / "SKILL.md").is_file():
                yield Ref(kind, entry.name), entry / "SKILL.md"
            elif dot + suffix in suffixes and not entry.is_dir():
                yield Ref(kind, stem), entry
            elif not (kind == "experiment" and entry.is_dir()):  # it may hold graders or variants
                yield None, entry


def read_source(place: Place, layer: str) -> SettingsFile:
    def stop(message: str, fix: str) -> UnreadableSettings:
        return UnreadableSettings(Problem(str(place), 1, "", message, fix))

    try:
        if not place.is_file():
            raise stop("is not a regular file", "replace it with one, or mend the link")
        if isinstance(place, Path):
            data = read_limited(place, MAX_DOCUMENT)
        elif place.size() > MAX_DOCUMENT:
            raise TooLarge(MAX_DOCUMENT)
        else:
            data = place.read_bytes()
    except OSError as error:
        raise stop(f"cannot be read ({reason(error)})", "make it readable") from None
    except TooLarge:
        raise stop("is over the limit of 1 MiB for a document", "make it smaller") from None
    return SettingsFile(layer, str(place), data)


def text_of(source: SettingsFile) -> str:
    try:
        return decode_text(source.data)
    except BadValue as error:
        raise source.unreadable(error.line or 1, error.cause, error.fix) from None


def parse(source: SettingsFile, problems: list[Problem]) -> SettingsNode:
    text = tidy(text_of(source))  # a tab on a blank line, or a space after a \\, is a syntax error
    if source.path.endswith(".toml"):
        from agister.settings.parse.toml import read_toml

        return read_toml(text, source)
    from agister.settings.parse.yaml import read_yaml

    node = read_yaml(text, source, problems)
    if not isinstance(node.value, dict):
        fix = "write it as field: value lines, with a space after each colon"
        raise UnreadableSettings(node.problem((), "must be a map of fields", fix))
    return node


def header_problems(node: SettingsNode, ref: Ref) -> Iterator[Problem]:
    """Check that the optional `schema` and `name` agree with the file that gives them."""
    wanted = f"agister.{ref.kind}/v1alpha1"
    if (schema := node.fields.get("schema")) and schema.value not in (None, wanted):
        newer = str(schema.value).startswith(f"agister.{ref.kind}/")
        expected = "a known version" if newer else "this file's kind"
        message, fix = f"{schema.plain()!r} is not {expected}", f"write {wanted}, or leave it out"
        yield schema.problem(("schema",), message, fix, unknown=newer)
    name = node.fields.get("name")
    if name and name.value is not None and (name.typed or name.value) != ref.name:
        message = f"{name.plain()!r} is not the file's name"
        yield name.problem(("name",), message, f"write {ref.name}, or rename the file")
