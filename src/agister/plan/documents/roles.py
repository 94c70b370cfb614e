"""What each role of a goal may do, and for how long."""

from agister.settings.formats import documents as d
from agister.settings.formats.goals import Goals, Role

ROLES = ("plan", "implement", "quality", "governance")
GATE = "gate"
_LOOKING = ["repository.search", "repository.diff", "repository.history.read", "host.read"]
# Codex reads files through a sandboxed shell, so a reader must be allowed one.
READER = d.Tools(
    require=["repository.read"], allow=["repository.read", *_LOOKING, "process.execute"]
)
WRITER = d.Tools(require=["repository.read", "repository.write", "process.execute"], allow=_LOOKING)
READER_STALE = d.Stale(no_event=d.Duration(600))
WRITER_STALE = d.Stale(no_event=d.Duration(1200), recover=d.Recover(max_resumes=1))


def role_at(status: str, on: str) -> str:
    return status if on == "enter" and status in ROLES else GATE


def step_at(status: str, on: str) -> str:
    """The name of a binding's one step, which is what a script keys on."""
    return f"{status}_{on}" if role_at(status, on) == GATE else status


def role_process(goals: Goals, role: str, service: d.Service) -> d.Process:
    """The role's permissions and limits. Whoever calls it adds the words and the values."""
    given: Role = getattr(goals.roles, role)
    writes = role == "implement"
    tools = WRITER if writes else READER
    return d.Process(
        prompt="",
        session="resumable",
        workspace=d.Workspace(access="read-write" if writes else "read-only"),
        tools=d.Tools(
            require=tools.require if given.tools.require is None else given.tools.require,
            allow=tools.allow if given.tools.allow is None else given.tools.allow,
        ),
        timeout=given.timeout or d.Duration(min(3600 if writes else 1200, service.max_timeout)),
        max_cost_usd=given.max_cost_usd,
        stale=given.stale or (WRITER_STALE if writes else READER_STALE),
        retry=given.retry,
    )
