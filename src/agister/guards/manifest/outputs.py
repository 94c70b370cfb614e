"""Compare each generated file with what it should be."""

from typing import Literal, NamedTuple

from agister.common.errors import BadValue
from agister.guards.manifest.build import build_manifest
from agister.guards.manifest.model import FILES, Manifest
from agister.guards.manifest.render import render
from agister.guards.manifest.sources import Sources
from agister.guards.manifest.stamps import Origin, read_stamp
from agister.guards.subject import Subject
from agister.guards.tree import Tree
from agister.worktree.git import GitError, git, join_paths, split_paths

State = Literal["current", "missing", "stale", "edited", "foreign", "ignored", "left-over"]


class Found(NamedTuple):
    origin: Origin
    digest: str = ""
    text: str = ""


class Output(NamedTuple):
    path: str
    state: State
    text: str = ""  # as it is
    wanted: str = ""


def found_in(tree: Tree) -> dict[str, Found]:
    """Read those of the files that exist."""
    there = (name for name in FILES if name in tree.files or name in tree.folders)
    return {name: _found(tree, name) for name in there}


def _found(tree: Tree, name: str) -> Found:
    if tree.kind(name) not in ("file", "executable"):
        return Found("foreign")
    try:
        text = tree.text(name)
    except BadValue:
        return Found("edited" if name.endswith(".json") else "foreign")
    return Found(*read_stamp(name, text), text)


def outputs_of(subject: Subject, sources: Sources) -> tuple[Manifest, list[Output]]:
    manifest, found = build_manifest(subject, sources), found_in(subject.tree)
    names = [name for name in FILES if name not in sources.rules.manifest.omit]
    ignored = _ignored(subject.tree, [name for name in names if name not in found])
    outputs = [Output(name, "ignored") for name in ignored]
    for name, wanted in render(manifest, [name for name in names if name not in ignored]).items():
        state: State = "missing"
        if there := found.get(name):
            is_same = there.digest == read_stamp(name, wanted)[1]
            state = (
                "current" if is_same else "stale" if there.origin == "generated" else there.origin
            )
        outputs.append(Output(name, state, there.text if there else "", wanted))
    for name, there in found.items():
        if name not in names and there.origin == "generated":
            outputs.append(Output(name, "left-over", there.text))
    return manifest, sorted(outputs, key=lambda output: FILES.index(output.path))


def _ignored(tree: Tree, names: list[str]) -> list[str]:
    if not names:
        return []
    try:
        return split_paths(git(tree.root, "check-ignore", "-z", "--stdin", stdin=join_paths(names)))
    except GitError as error:
        if error.code != 1:  # none is ignored
            raise
        return []
