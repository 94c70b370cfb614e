"""The layers that apply in a directory: built-in, home, repository and project."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from agister.common.advice import agister_command
from agister.common.errors import reason
from agister.settings import backups
from agister.settings.files import (
    FOLDERS,
    Place,
    Ref,
    header_problems,
    listed,
    parse,
    read_source,
    scan,
)
from agister.settings.formats.kinds import TYPES
from agister.settings.parse.convert import Converter
from agister.settings.parse.nodes import SettingsFile, SettingsNode
from agister.settings.problems import Problem, UnreadableSettings

FOLDER = ".agister"
BUILT_IN = Path(__file__).parent.parent / "defaults"
_FOLDERS = FOLDERS | {name: name for name in FOLDERS.values()}  # by likely misspelling
_BLOCKABLE = ("process", "workflow", "agent", "runtime")


class SettingsLayer:
    def __init__(self, name: str, folder: Place, parent: Place | None = None) -> None:
        """`parent` holds the folder of a repository or project layer."""
        self.name = name
        self.folder = folder
        self.parent = parent
        self.files: dict[Ref, list[Place]] = {}
        self.prompt_folders: list[Place] = []
        self.blocks: dict[Ref, tuple[str, SettingsNode]] = {}
        self.misnamed: dict[Ref, str] = {}  # for a document whose file has the wrong name, the fix
        self.sources: dict[Ref, SettingsFile] = {}  # its layer and blocks files
        self.problems: list[Problem] = []  # any of these makes the whole layer invalid
        self.warnings: list[Problem] = []
        try:
            self._index()
        except OSError as error:
            self._invalid(folder, f"cannot be read ({reason(error)})", "make it readable")
        self._read_options(parent)
        self._read_blocks()

    def _invalid(self, place: Place, message: str, fix: str) -> None:
        message = f"{message}, so the {self.name} layer is invalid"
        self.problems.append(Problem(str(place), 0, "", message, fix))

    def _ignore(self, place: Place, why: str, fix: str = "remove it") -> None:
        self.warnings.append(Problem(str(place), 0, "", f"is ignored: {why}", fix))

    def _index(self) -> None:
        for ref, place in scan(self.folder):
            if ref:
                self.files.setdefault(ref, []).append(place)
            elif str(place).endswith(f"/skills/{place.name}") and place.is_dir():
                self._ignore_skill(place)
            else:
                fix = "settings end in .yaml, .yml or .toml, prompts in .md and schemas in .json"
                self._ignore(place, "it is not a settings file", fix)
        for entry in listed(self.folder):
            if entry.name in ("workspace.yaml", "workspace.yml", "workspace.toml"):
                self._ignore(entry, "it is obsolete, as Agister makes no checkout or setup")
            elif (meant := _FOLDERS.get(entry.name.lower())) and not (self.folder / meant).is_dir():
                if entry.name == meant:
                    self._ignore(entry, "it is not a folder", "mend the link, or remove it")
                else:
                    self._ignore(entry, "no settings are read from it", f"rename it to {meant}")

    def _ignore_skill(self, folder: Place) -> None:
        fix = "write the skill in a file of that name"
        for entry in listed(folder):
            if entry.name.lower() == "skill.md":
                fix = f"rename {entry} to SKILL.md; letter case matters"
                self.misnamed[Ref("skill", folder.name)] = fix
        self._ignore(folder, "it has no SKILL.md", fix)

    def _read_single(self, kind: str, places: list[Place]) -> tuple[Any, SettingsNode] | None:
        if len(places) > 1:
            self._invalid(places[1], f"repeats {places[0].name}", "keep one of them")
        converter = Converter()
        try:
            source = self.sources[Ref(kind, kind)] = read_source(places[0], self.name)
            node = parse(source, converter.problems)
            converter.problems += header_problems(node, Ref(kind, kind))
            value = converter.convert(node, TYPES[kind])
        except UnreadableSettings as error:
            converter.problems.append(error.problem)
        self.problems += converter.problems
        return None if converter.problems else (value, node)

    def _read_options(self, parent: Place | None) -> None:
        if not (places := self.files.pop(Ref("layer", "layer"), None)):
            return
        if parent is None:
            self._ignore(places[0], "only a repository or project has a layer.yaml")
        elif read := self._read_single("layer", places):
            for index, path in enumerate(read[0].prompts):
                if message := _folder_problem(parent, path):
                    fix = f"name a folder inside the directory that holds {FOLDER}/"
                    where = ("prompts", index)
                    self.problems.append(read[1].nearest(where).problem(where, message, fix))
                else:
                    self.prompt_folders.append(parent / path)

    def _read_blocks(self) -> None:
        if not (places := self.files.pop(Ref("blocks", "blocks"), None)):
            return
        if self.name == "project":
            fix = f"move it to the {FOLDER}/ at the worktree's root"
            self._invalid(places[0], "blocks are the repository's alone", fix)
        elif self.name != "repository":
            self._ignore(places[0], "blocks are a repository's alone")
        elif read := self._read_single("blocks", places):
            for index, block in enumerate(read[0].blocks):
                kind, _, name = block.ref.partition(":")
                node = read[1].nearest(("blocks", index, "ref"))
                if kind in _BLOCKABLE and name:
                    self.blocks[Ref(kind, name)] = (block.reason, node)
                else:
                    fix = "write process:, workflow:, agent: or runtime: and a name"
                    message = f"{block.ref!r} is nothing that can be blocked"
                    self.problems.append(node.problem(("blocks", index, "ref"), message, fix))

    def places(self, ref: Ref) -> list[Place]:
        """List the layer's files for `ref`. More than one is a problem, except for prompts."""
        places = list(self.files.get(ref, ()))
        escapes = ref.name.startswith("/") or ".." in ref.name.split("/")
        if ref.kind == "prompt" and not escapes:
            candidates = (folder / f"{ref.name}.md" for folder in self.prompt_folders)
            with suppress(OSError):  # such as a name too long for a file
                places += [place for place in candidates if place.is_file()]
        return places


def _folder_problem(parent: Place, path: str) -> str | None:
    folder = parent / path
    outside = path.startswith("/") or posixpath.normpath(path).split("/")[0] == ".."
    if isinstance(folder, Path) and isinstance(parent, Path):
        outside = outside or not folder.resolve().is_relative_to(parent.resolve())
    if outside:
        return f"{path!r} lies outside {parent}"
    return None if folder.is_dir() else f"the folder {path!r} does not exist"


def find_layers(home: Path, root: Place | None, below: Sequence[str] = ()) -> list[SettingsLayer]:
    """List the layers, farthest first. `below` leads from `root` to the launch directory."""
    layers = [SettingsLayer("built-in", BUILT_IN), SettingsLayer("home", home)]
    for stamp in backups.cut_off(home):
        fix = f"install again, or undo it with `{agister_command('install', '--restore', stamp)}`"
        layers[1].warnings.append(Problem(str(home), 0, "", "an install was cut off part way", fix))
    if root is None:
        return layers
    directories = [root]
    for name in below:
        directories.append(directories[-1] / name)
    holders = [d for d in directories if (d / FOLDER).is_dir() and not _is_home(d / FOLDER, home)]
    if holders and holders[0] is root:
        layers.append(SettingsLayer("repository", holders.pop(0) / FOLDER, root))
    if holders:
        project = SettingsLayer("project", holders[-1] / FOLDER, holders[-1])
        for between in holders[:-1]:
            message = f"lies under a second project layer, {between / FOLDER}, so it is invalid"
            fix = "keep one project layer between the worktree's root and here"
            project.problems.append(Problem(str(project.folder), 0, "", message, fix))
        layers.append(project)
    return layers


def _is_home(place: Place, home: Path) -> bool:
    return isinstance(place, Path) and place.resolve() == home
