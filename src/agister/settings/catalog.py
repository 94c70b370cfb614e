"""The composed settings. A document is read when asked for, so a broken one harms no other."""

import re
from collections.abc import Mapping
from functools import cached_property, reduce
from pathlib import Path as FilePath
from typing import Any

from msgspec import Struct

from agister.common.text import closest, suggest, tidy
from agister.settings import shipped
from agister.settings.files import (
    WHOLE_SUFFIXES,
    Place,
    Ref,
    header_problems,
    parse,
    read_source,
    text_of,
)
from agister.settings.formats.kinds import TYPES
from agister.settings.json_schemas import read_schema
from agister.settings.layers import SettingsLayer
from agister.settings.merge import compose
from agister.settings.overlooked import overlooked
from agister.settings.parse.convert import Converter
from agister.settings.parse.nodes import Path, SettingsFile, SettingsNode
from agister.settings.problems import Problem, UnreadableSettings
from agister.settings.shipped import SHIPPED
from agister.settings.skills.folder import TEXT, SkillFolder, read_folder
from agister.settings.skills.team_folders import TeamFolders

_OWN_ONLY = ("name", "extends")
_MAX_SUGGESTIONS = 50


class Document(Struct):
    ref: Ref
    value: Any = None  # the format's struct, a prompt's or skill's text, or a schema's JSON
    node: SettingsNode | None = None
    sources: list[SettingsFile] = []  # nearest first
    replaced: list[tuple[str, str]] = []  # the layer and path of each file that it hides
    base: "Document | None" = None
    problems: list[Problem] = []
    warnings: list[Problem] = []
    lost: dict[Path, Problem] = {}  # the fields that could not be read, and why
    folder: SkillFolder | None = None  # a skill's files
    within: Path = ()  # the path to `value`, if that is only a part of the document

    @property
    def is_shipped(self) -> bool:
        """Whether the shipped document of this name gives all or part of it."""
        return any(source.layer == SHIPPED for source in self.sources)

    def problem(self, path: Path, message: str, fix: str = "", *, unknown: bool = False) -> Problem:
        """Make a problem at the file and line that gave the field.

        If the field could not be read, return that earlier problem, so that it is listed only once.
        """
        if first := self.why_lost(*path):
            return first
        node, path = self.node or SettingsNode(None, self.sources[0], 1), (*self.within, *path)
        return node.nearest(path).problem(path, message, fix, unknown=unknown)

    def why_lost(self, *path: str | int) -> Problem | None:
        """Return the problem that made this field unreadable, if any. Checks skip such a field."""
        path = (*self.within, *path)
        heads = (path[:length] for length in range(len(path) + 1)) if self.lost else ()
        return next((self.lost[head] for head in heads if head in self.lost), None)

    def fields_from(self, source: SettingsFile) -> list[str]:
        leaves = self.node.leaves() if self.node else ()
        return [name for name, node in leaves if node.source.path == source.path]


class _Files(Struct):
    """One name's files in every layer, nearest first, parsed but not composed."""

    sources: list[SettingsFile] = []
    nodes: list[SettingsNode] = []
    problems: list[Problem] = []
    all_read: bool = True


class Settings:
    def __init__(
        self,
        layers: list[SettingsLayer],
        workplace: Place | None = None,
        team: TeamFolders | None = None,
        frozen: Mapping[Ref, Place] | None = None,
    ) -> None:
        """`workplace` is the root that holds the team's own files, on disk or in a commit.

        `frozen` has copies that stand in for shipped files.
        """
        self._frozen = frozen or {}
        self.layers = layers
        self.workplace = workplace
        self.team = team or TeamFolders(workplace)
        self.problems = [problem for layer in layers for problem in layer.problems]
        self.blocks = {ref: block for layer in layers for ref, block in layer.blocks.items()}
        self._documents: dict[Ref, Document | None] = {}
        self._files: dict[Ref, _Files] = {}
        self._completed: dict[Ref, _Files] = {}
        self._fixes: dict[Ref, str] = {}

    def under(self, *nearer: SettingsLayer) -> "Settings":
        """Return these settings with further layers over them."""
        return Settings([*self.layers, *nearer], self.workplace, self.team, self._frozen)

    def names(self, kind: str) -> list[str]:
        """List what the layers define. These alone are checked, tested and listed."""
        return sorted(
            {ref.name for layer in self.layers for ref in layer.files if ref.kind == kind}
        )

    def shipped_names(self, kind: str) -> list[str]:
        """List what no layer defines, and can be named all the same."""
        names = {ref.name for ref in self._shipped if ref.kind == kind}
        return sorted(names.difference(self.names(kind)))

    def usable_names(self, kind: str) -> list[str]:
        return sorted([*self.names(kind), *self.shipped_names(kind)])

    @cached_property
    def _shipped(self) -> Mapping[Ref, Place]:
        return {**shipped.shipped_files(), **self._frozen}

    def suggest(self, missing: Ref, otherwise: str = "") -> str:
        """Word the likely fix for a name. The user's own names come before the shipped ones."""
        own = self.names(missing.kind)
        if missing.kind == "skill":
            own += [folder.name for _, folder in self._team_skills]
        others = self.shipped_names(missing.kind)
        is_shipped = not own or (not closest(missing.name, own) and closest(missing.name, others))
        return suggest(missing.name, others if is_shipped else own, otherwise)

    def fix_for(self, missing: Ref) -> str:
        """Suggest a fix for a missing document. Searching all names is slow, so it is rationed."""
        if missing not in self._fixes:
            create = f"create {missing.file_name} in a layer"
            may_search = len(self._fixes) < _MAX_SUGGESTIONS
            self._fixes[missing] = self.suggest(missing, create) if may_search else create
        return self._fixes[missing]

    def get(self, ref: Ref) -> Document | None:
        if ref not in self._documents:
            places = [(each.name, p) for each in reversed(self.layers) for p in each.places(ref)]
            if not places and ref in self._shipped:
                places = [(SHIPPED, self._shipped[ref])]
            if ref.kind == "skill":
                self._documents[ref] = self._skill(ref)
            elif not places:
                self._documents[ref] = None
            elif ref.kind in WHOLE_SUFFIXES:
                self._documents[ref] = _nearest_file(ref, places)
            else:
                self._documents[ref] = self._compose(ref)
            if (document := self._documents[ref]) and document.is_shipped:
                document.problems += overlooked(self.layers, ref)
        return self._documents[ref]

    @cached_property
    def _team_skills(self) -> list[tuple[str, Place]]:
        return list(self.team.skills())

    def _skill(self, ref: Ref) -> Document | None:
        """Read the nearest skill of that name: a layer's, else the CLIs', else a shipped one."""
        found = [
            (layer.name, layer.folder / "skills" / ref.name, layer.parent is not None)
            for layer in reversed(self.layers)
            if ref in layer.files
        ]
        if not found and ref not in self._frozen:
            named = ((level, f) for level, f in self._team_skills if f.name == ref.name)
            found = [(level, folder, level == "team") for level, folder in named][:1]
        if not found and ref in self._shipped:
            found = [(SHIPPED, FilePath(str(self._shipped[ref])).parent, False)]
        if not found:
            return None
        document = _nearest_file(ref, [(layer, folder / TEXT) for layer, folder, _ in found])
        _, folder, is_in_worktree = found[0]
        if not document.problems:
            try:
                bounds = (self.team.root or folder) if is_in_worktree else None
                document.folder = read_folder(folder, bounds, document.warnings)
            except UnreadableSettings as error:
                document.problems = [error.problem]
        return document

    @cached_property
    def _bases(self) -> dict[str, list[str]]:
        """Map each process that the layers extend to those that extend it.

        A faulty `extends` is left out, or it would refuse every workflow that binds its target.
        """
        bases: dict[str, list[str]] = {}
        for name in self.names("process"):
            ref = Ref("process", name)
            if self._may_extend(ref):
                nodes = self._read(ref).nodes
                base = next(filter(None, map(_base_name, nodes)), None)
                if base and not self._extends_problems(nodes):
                    bases.setdefault(base, []).append(name)
        return bases

    def extenders(self, process: str) -> list[str]:
        """List the processes that extend this one. No shipped one makes a user's own a base."""
        if process in self._bases:
            return self._bases[process]
        is_shipped = any(
            s.layer == SHIPPED for s in self._files_for(Ref("process", process)).sources
        )
        return self._shipped_extenders(process) if is_shipped else []

    def _shipped_extenders(self, process: str) -> list[str]:
        line = f"\nextends: process:{process}\n".encode()
        files = ((ref, place) for ref, place in self._shipped.items() if ref.kind == "process")
        return [ref.name for ref, place in files if line in place.read_bytes()]

    def is_base(self, ref: Ref) -> bool:
        return ref.kind == "process" and bool(self.extenders(ref.name))

    def _may_extend(self, ref: Ref) -> bool:
        """Search the text for `extends`, so that a run need not parse every process."""
        try:
            places = (place for layer in self.layers for place in layer.places(ref))
            return any("extends" in text_of(read_source(place, "")) for place in places)
        except UnreadableSettings:
            return True

    def _read(self, ref: Ref) -> _Files:
        if ref in self._files:
            return self._files[ref]
        files = self._files[ref] = _Files()
        for layer in reversed(self.layers):
            places = layer.places(ref)
            for twin in places[1:]:
                message = f"{places[0].name} already defines {ref} in this layer"
                fix = "keep one of the two files"
                files.problems.append(Problem(str(twin), 1, "", message, fix))
            for place in places[:1]:
                try:
                    files.sources.append(read_source(place, layer.name))
                    files.nodes.append(parse(files.sources[-1], files.problems))
                    files.problems += header_problems(files.nodes[-1], ref)
                except UnreadableSettings as error:
                    files.problems.append(error.problem)
                    files.all_read = False
            if places and layer.name == "request" and ref.kind in ("workflow", "council"):
                break  # a generated document is complete: ignore a user's of the same name
        return files

    def _files_for(self, ref: Ref) -> _Files:
        """Return the layers' files, and the shipped one too unless they stand without it."""
        if ref not in self._completed:
            files = self._read(ref)
            if self._needs_shipped(ref, files):
                source = read_source(self._shipped[ref], SHIPPED)
                if ref not in self._frozen:
                    source = shipped.for_this_machine(ref, source)
                nodes = [*files.nodes, parse(source, [])]
                files = _Files([*files.sources, source], nodes, files.problems)
            self._completed[ref] = files
        return self._completed[ref]

    def _needs_shipped(self, ref: Ref, files: _Files) -> bool:
        is_generated = any(source.layer == "request" for source in files.sources)
        if not files.all_read or (is_generated and ref.kind != "process"):
            return False  # a request may hold a partial of a process, and of nothing else
        if ref not in self._shipped or (ref.kind == "process" and ref.name in self._bases):
            return False  # a base of the user's own may lack any field
        return not files.nodes or shipped.is_partial(ref.kind, files.nodes)

    def _compose(self, ref: Ref) -> Document:
        files = self._files_for(ref)
        document = Document(ref, sources=files.sources, problems=list(files.problems))
        if not files.nodes:
            return document
        document.node = reduce(compose, reversed(files.nodes))
        whole = (ref.kind != "process" or self._extend(document, files)) and files.all_read
        # A required field may be missing from a base, or be in a file that could not be read.
        converter = Converter(partial=not whole or self.is_base(ref))
        value = converter.convert(document.node, TYPES[ref.kind])
        reported = {problem.field for problem in document.problems} & {"extends"}
        document.problems += (p for p in converter.problems if p.field not in reported)
        document.warnings += converter.warnings
        document.lost = converter.lost
        document.value = value if whole and not document.why_lost("extends") else None
        return document

    def _extend(self, document: Document, files: _Files) -> bool:
        """Compose the document over its base. Return False if the base could not be read."""
        if not (naming := [node for node in files.nodes if _extends(node)]):
            return True
        document.problems += (problems := self._extends_problems(files.nodes, or_shipped=True))
        if problems or not files.all_read:
            return False
        base_ref = Ref("process", _base_name(naming[0]) or "")
        base = document.base = self.get(base_ref)
        assert base
        assert document.node
        document.problems += base.problems
        if base.node:
            inherited = base.node.without(*_OWN_ONLY).inherited(str(base_ref))
            document.node = compose(inherited, document.node)
        return base.value is not None

    def _extends_problems(
        self, nodes: list[SettingsNode], *, or_shipped: bool = False
    ) -> list[Problem]:
        """With `or_shipped`, a shipped base will do in any layer, since every machine has it."""
        each = (
            self._extends_problem(node, is_farthest=node is nodes[-1], or_shipped=or_shipped)
            for node in nodes
            if _extends(node)
        )
        return [problem for problem in each if problem]

    def _extends_problem(
        self, node: SettingsNode, *, is_farthest: bool, or_shipped: bool
    ) -> Problem | None:
        def problem(message: str, fix: str) -> Problem:
            return node.fields["extends"].problem(("extends",), message, fix)

        if not (name := _base_name(node)):
            return problem("must name a process", "write extends: process:<name>")
        base, layer = self._read(Ref("process", name)), node.source.layer
        may_use_shipped = or_shipped and is_farthest
        if not base.nodes and not base.problems:
            if may_use_shipped and self._shipped_extenders(name):
                return None
            return problem(f"there is no process {name!r}", suggest(name, self.names("process")))
        if any(map(_extends, base.nodes)):
            return problem(f"process:{name} itself extends a process", "a base extends nothing")
        if base.problems:  # they refuse this process too, and hide what the base would give
            return None
        own = [file for file in base.nodes if file.source.layer == layer]
        whole = _sets_prompt([node, *own])
        if not is_farthest and not whole:
            fix = "remove it, or define the process whole"
            return problem("a partial may not set extends", fix)
        if not own or not whole:
            if may_use_shipped and self._shipped_extenders(name):
                return None
            lack = f"{'sets no prompt' if own else 'has no file'} in the {layer} layer"
            fix = f"give this layer a processes/{name}.yaml that, with this file, sets prompt"
            return problem(f"the base process:{name} {lack}", f"{fix}, or do without extends")
        return None


def _extends(node: SettingsNode) -> bool:
    return "extends" in node.fields and not node.fields["extends"].is_blank


def _sets_prompt(nodes: list[SettingsNode]) -> bool:
    """Return whether a file sets `prompt`. A misspelt one counts, so it is reported only once."""
    keys = [key for node in nodes for key, field in node.fields.items() if field.value is not None]
    return closest("prompt", keys) is not None


def _base_name(node: SettingsNode) -> str | None:
    named = node.fields.get("extends")
    match = re.fullmatch(r"process:(.+)", str(named.value)) if named else None
    return match[1] if match else None


def _nearest_file(ref: Ref, places: list[tuple[str, Place]]) -> Document:
    (layer, place), *farther = places
    document = Document(ref, replaced=[(name, str(other)) for name, other in farther])
    try:
        source = read_source(place, layer)
        document.sources = [source]
        text = text_of(source)
        document.value = read_schema(text, source) if ref.kind == "schema" else tidy(text)
        if not text.strip():
            document.warnings = [Problem(str(place), 1, "", "is empty", "write it, or remove it")]
    except UnreadableSettings as error:
        document.problems = [error.problem]
    return document
