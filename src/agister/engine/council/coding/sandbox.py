"""Put a council's writers in a sandbox that nobody asked for, if one works here."""

from msgspec import structs

from agister.engine.context import RunContext
from agister.engine.limits import Limits
from agister.plan.model import Seat

OFF = "`sandbox: false` in the council"


async def why_no_sandbox(run: RunContext, limits: Limits) -> str | None:
    from agister.engine.sandbox.confine import users_homes  # slow, like the next
    from agister.supervisor.sandbox.probe import why_unavailable

    programs, root = run.programs, run.workspace.origin.root
    if root in (*users_homes(), programs.sandboxes.home, root.parent):
        return f"none can have {root} as its worktree"
    trouble = await why_unavailable(
        programs.executor, programs.run_id, limits.stopped, network=True, memory=False, pids=False
    )
    limits.check()
    return trouble and "; ".join(trouble)


def in_sandbox(seat: Seat) -> Seat:
    """Return the seat with its writing call confined. The call's check stays as it is."""
    assert seat.sandboxed
    call, confined = seat.calls["execute"], seat.sandboxed
    work = structs.replace(call.work, sandbox=confined.sandbox)
    call = structs.replace(call, work=work, binding=confined.binding, fallback=confined.fallback)
    return structs.replace(seat, calls=seat.calls | {"execute": call})
