"""Prepare a run's sandboxes, and refuse the run if they cannot start."""

from agister.common.errors import RunError
from agister.common.threads import in_thread
from agister.engine.context import RunContext
from agister.engine.limits import Limits
from agister.plan import model
from agister.plan.sandbox.after_writers import bare_command_warning, bare_commands
from agister.plan.sandbox.rules import combined
from agister.settings.files import Ref

_DELIVERY_MARKS = {"goal", "gate_role"}  # in the metadata of a run whose work Agister commits


async def prepare_sandboxes(run: RunContext, plan: model.Plan, limits: Limits) -> None:
    shared, root = run.programs.sandboxes, run.workspace.root
    shared.inputs = run.input_files
    goals = run.forks.settings.get(Ref("goals", "goals"))  # there only if the run makes forks
    shared.of_setup = combined(plan.sandbox, goals.value.setup_sandbox if goals else None)
    # A probe runs the project's own programs, such as its make and its virtualenv's Python.
    shared.of_probes = combined(plan.sandbox, *(check.sandbox for check in plan.verifications()))
    for command in bare_commands(plan):
        run.recorder.warn_once("; ".join(bare_command_warning(command)))
    every = combined(*plan.sandboxes(), shared.of_setup)
    if every is None or run.request.dry_run or run.overrides.is_test:
        return
    from agister.engine.sandbox.confine import users_homes  # slow, like the next
    from agister.engine.sandbox.git_folders import has_commit_hooks
    from agister.supervisor.sandbox.probe import why_unavailable

    if root in (*users_homes(), shared.home, root.parent):
        cause = f"a sandbox cannot have {root} as its worktree, since it must hide or protect that"
        raise RunError("worktree", cause, "work in a project's own folder", field="dir")
    trouble = await why_unavailable(
        run.programs.executor,
        run.programs.run_id,
        limits.stopped,
        network=bool(every.domains or any(plan.calls())),
        memory=bool(every.memory),
        pids=bool(every.pids),
    )
    limits.check()
    if trouble:
        cause, fix = trouble
        raise RunError("runtime", f"the run needs a sandbox, which cannot start: {cause}", fix)
    is_committed = run.workspace.repository and run.request.metadata.keys() & _DELIVERY_MARKS
    has_writer = any(call.writes and call.sandbox for call in plan.calls())
    if is_committed and has_writer and await in_thread(lambda: has_commit_hooks(root)):
        run.recorder.warn("git's hooks will run outside the sandbox when this work is committed")
