"""The `RunContext` of a fork's steps: the run's, with a workspace of their own."""

import copy
from pathlib import Path

from msgspec import structs

from agister.engine.context import Progress, RunContext
from agister.engine.history import EarlierFork
from agister.engine.programs import Programs
from agister.engine.workspace.command_inputs import CommandInputs
from agister.engine.workspace.content_tracker import ContentTracker
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.engine.workspace.workspace import Workspace
from agister.worktree.git import Repository


def fork_workspace(
    parent: Workspace, name: str, root: Path, repository: Repository | None
) -> Workspace:
    """Make a fork's workspace, not yet opened. With no repository, its steps can only be copied."""
    workspace = Workspace(root, repository)
    workspace.name, workspace.parent = name, parent
    workspace.main_checkout = parent.main_checkout or parent.root
    workspace.is_settings = parent.is_settings
    workspace.excluded = parent.excluded._replace(root=root)
    return workspace


def forecast_workspace(parent: Workspace, name: str) -> Workspace:
    """Stand in for a fork in a dry run, which moves only the logical content."""
    workspace = copy.copy(parent)
    workspace.name, workspace.parent, workspace.initial = name, parent, parent.logical
    workspace.files = parent.files.copy()
    return workspace


def fork_context(
    run: RunContext, workspace: Workspace, programs: Programs, resumed: EarlierFork | None
) -> RunContext:
    recorder, home, history = run.recorder, run.store.home, run.history.in_fork(workspace, resumed)
    return structs.replace(
        run,
        workspace=workspace,
        programs=programs,
        history=history,
        progress=Progress(),
        tracker=ContentTracker(run.request, recorder, workspace, run.limits, history),
        inputs=run.inputs._replace(workspace=workspace, history=history),
        command_inputs=CommandInputs(recorder, workspace, home, run.input_files),
        ignored=IgnoredWatch(recorder, workspace, home, run.outputs),
    )
