"""What each role of a goal may do, and for how long."""

from msgspec import structs

from agister.settings.formats.base import Duration
from agister.settings.formats.goals import Goals, Role
from agister.settings.formats.process import Process, Recover, Stale, Tools, Workspace
from agister.settings.formats.service import Service

ROLES = ("plan", "implement", "quality", "governance")
GATE = "gate"
MAY_EDIT = ("plan", "governance")  # the roles that may be given `access: read-write`
_INSPECTING = ["repository.search", "repository.diff", "repository.history.read", "host.read"]
# Codex reads files through a sandboxed shell, so a reader must be allowed one.
READER = Tools(
    require=["repository.read"], allow=["repository.read", *_INSPECTING, "process.execute"]
)
WRITER = Tools(
    require=["repository.read", "repository.write", "process.execute"], allow=_INSPECTING
)
READER_STALE = Stale(no_event=Duration(600))
WRITER_STALE = Stale(no_event=Duration(1200), recover=Recover(max_resumes=1))


def role_at(status: str, on: str) -> str:
    return status if on == "enter" and status in ROLES else GATE


def step_at(status: str, on: str) -> str:
    """Return the name of a binding's one step, by which a script finds it."""
    return f"{status}_{on}" if role_at(status, on) == GATE else status


def role_process(goals: Goals, role: str, service: Service) -> Process:
    """Make a process with the role's permissions and limits, and no prompt or values yet."""
    configured: Role = getattr(goals.roles, role)
    is_implement = role == "implement"
    writes = is_implement or (role in MAY_EDIT and configured.access == "read-write")
    timeout = min(3600 if is_implement else 1200, service.max_timeout)
    tools = WRITER if writes else READER
    return Process(
        prompt="",
        session="resumable",
        workspace=Workspace(access="read-write" if writes else "read-only"),
        tools=Tools(
            require=tools.require if configured.tools.require is None else configured.tools.require,
            allow=tools.allow if configured.tools.allow is None else configured.tools.allow,
        ),
        timeout=configured.timeout or Duration(timeout),
        max_cost_usd=configured.max_cost_usd,
        stale=configured.stale or (WRITER_STALE if writes else READER_STALE),
        retry=configured.retry,
        guards=configured.guards,
    )


def as_reader(process: Process, service: Service) -> Process:
    """Take the right to edit from a role's process, and give it no permission that it lacked."""
    had = dict.fromkeys([*process.tools.require, *process.tools.allow])
    allow = [name for name in had if name not in service.writing]
    tools = Tools(require=[name for name in READER.require if name in allow], allow=allow)
    return structs.replace(process, workspace=Workspace(), tools=tools, guards=False)
