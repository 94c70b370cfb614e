"""Make a run's hooks ready, or refuse the run before any agent is paid."""

import os
from functools import partial
from pathlib import Path

from agister.common.errors import RunError
from agister.common.text import listing, one_line
from agister.engine.context import RunContext
from agister.engine.limits import Limits
from agister.engine.tool_policy.hook_scripts import (
    pinned_scripts,
    script_names,
    with_relative_paths,
    without_worktree,
)
from agister.plan.model import Plan


async def prepare_hooks(run: RunContext, plan: Plan, limits: Limits) -> None:
    """Copy every hook's scripts before the first step can change one, and see that it starts."""
    seen = set()
    for call in plan.calls():
        hooks = call.work.process.tools.hooks
        commands = (*hooks.before, *hooks.after)
        if not commands or commands in seen:
            continue
        seen.add(commands)
        await run.workspace.in_thread(partial(_refuse_rewritten, run, list(commands)))
        folder = await pinned_scripts(run, hooks)
        for command in () if run.overrides.is_test else commands:  # a test runs no hooks
            await run.workspace.in_thread(partial(_require_start, run, command, folder, limits))


def _require_start(run: RunContext, command: str, folder: Path, limits: Limits) -> None:
    from agister.engine.check_start.obstacles import obstacle_before  # slow to import

    env = without_worktree(run.programs.env, run.workspace)
    probe = run.programs.probe_runner(limits)
    if obstacle := obstacle_before(with_relative_paths(command), folder, env, probe):
        cause = f"the hook `{one_line(command, 80)}` cannot start: {obstacle.reason}"
        if obstacle.in_worktree:
            cause += " (a hook runs among copies of its scripts, without the worktree's programs)"
            raise RunError("settings", cause, "name a program on PATH, and a script that is in git")
        raise RunError("settings", cause, obstacle.fix, "change the hook's command")


def _refuse_rewritten(run: RunContext, commands: list[str]) -> None:
    """Refuse to continue a run with a script that it changed, unless that is committed by now."""
    workspace, links = run.workspace.origin, run.recorder.record.links
    link = links.get("continued_from") or links.get("implementer")
    if link is None or workspace.repository is None or run.request.settings_from:
        return
    if not run.store.folder(link.run).is_dir():  # deleted before this resume
        return
    earlier, root = run.store.read(link.run), os.path.realpath(workspace.root)
    changed = set(workspace.changed(workspace.content.of_commit(workspace.head), workspace.initial))
    if earlier.status != "lost":  # a lost run lists no changes
        changed &= set(earlier.result.files_changed)
    names = set(script_names(commands, workspace.root))
    names |= {os.path.relpath(os.path.realpath(workspace.root / name), root) for name in names}
    if rewritten := sorted(names & changed):
        cause = f"cannot continue: run {link.run} changed {listing(rewritten)}, which a hook uses"
        fixes = ("undo that change", "check it, commit it and start a fresh run")
        raise RunError("worktree", cause, *fixes, field="continue")
