"""The text of a `context` value."""

import os
import posixpath
from collections.abc import Collection
from functools import partial
from pathlib import Path

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.size_limits import MAX_INPUT, read_limited
from agister.common.text import listing
from agister.engine.recorder import Recorder
from agister.engine.workspace.workspace import Workspace
from agister.guards.route.model import Task
from agister.guards.route.picking import route
from agister.guards.running import without_ignored
from agister.guards.subject import Subject
from agister.guards.tree import KINDS, StoredFile, Tree, links_as_files
from agister.plan.documents.route import Routing, no_such_profile
from agister.plan.expressions.evaluate import render, render_text
from agister.plan.expressions.references import Names
from agister.record.request import Request
from agister.settings.catalog import Settings
from agister.settings.formats.inputs import FromContext
from agister.worktree.git import split_paths


def profile_named(source: FromContext, names: Names, routing: Routing) -> str | None:
    profile = render(source.profile, names)
    if profile in (None, ""):
        return None
    if as_text(profile) not in routing.guards.route.profiles:
        raise RunError("input", *no_such_profile(as_text(profile), routing.guards.route))
    return as_text(profile)


def task_of(source: FromContext, names: Names, routing: Routing, root: Path) -> Task:
    """Fill in the value's fields. Each of `files` may be a list, or a text of one path a line."""
    rendered = render(source.files, names)
    flat = (item for each in rendered for item in (each if isinstance(each, list) else [each]))
    lines = (line.strip() for item in flat if item for line in as_text(item).splitlines())
    paths = (posixpath.normpath(line.removeprefix(f"{root}/")) for line in lines if line)
    files = ["" if path == "." else path for path in paths]
    return Task(files, render_text(source.prompt, names), profile_named(source, names, routing))


def context_pack(
    name: str,
    task: Task,
    routing: Routing,
    known: Collection[str],
    request: Request,
    workspace: Workspace,
    recorder: Recorder,
) -> str:
    """Pick the pack, and warn of all that it lacks. A paid run is not failed for a lost runbook."""
    repository = workspace.need_git(f"input {name} is a context pack")
    if request.pull_request and request.settings_from:  # its author must not instruct the reviewer
        base = workspace.objects.tree_of(repository.require_commit(request.settings_from))
        stored = _files_of(workspace, base)
        tree = Tree(workspace.root, stored, stored)
    else:
        tree = _logical_files(workspace)
    subject = Subject(repository, tree, routing.guards, None, Settings([]))
    report = without_ignored(route(subject, task, routing.commands, known), subject)
    for issue in report.issues:
        recorder.warn_once(f"{name}: {issue.message}; {issue.fix}")
    if report.dropped:
        dropped = (f"{item.name} ({item.dropped_because})" for item in report.dropped)
        recorder.warn_once(f"{name} leaves out {listing(dropped)}")
    return report.pack


def _files_of(workspace: Workspace, tree: str) -> dict[str, StoredFile]:
    files = {}
    for entry in split_paths(workspace.objects.git("ls-tree", "-rz", tree)):
        about, _, path = entry.partition("\t")
        mode, _, blob = about.split()
        how = ("blob",) if KINDS[mode] == "link" else ("--filters", f"--path={path}")
        files[path] = StoredFile(
            KINDS[mode], partial(workspace.objects.git, "cat-file", *how, blob)
        )
    return files


def _logical_files(workspace: Workspace) -> Tree:
    """Take the logical content, and the uncommitted settings, which no content id covers."""
    assert workspace.logical
    files, root = _files_of(workspace, workspace.logical), workspace.root
    differing = set(workspace.changed(workspace.logical, workspace.on_disk))
    stored = {  # each read from git starts a process
        path: file
        for path, file in files.items()
        if path in differing or not os.path.lexists(f"{root}/{path}")
    }
    stored = links_as_files(root, (p for p, file in files.items() if file.kind == "link")) | stored
    for path in workspace.excluded.names:
        place = workspace.origin.root / path
        if path not in differing and place.is_file() and place.resolve() == place:
            stored[path] = StoredFile("file", partial(read_limited, place, MAX_INPUT))
    return Tree(root, {*files, *stored}, stored)
