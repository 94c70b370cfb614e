"""Fields that no longer exist or belong elsewhere, with what to tell whoever writes one."""

from agister.settings.formats.agent import Agent
from agister.settings.formats.council import Council, Guardrails, Network
from agister.settings.formats.inputs import (
    FromChangedFiles,
    FromDiff,
    FromFile,
    FromParam,
    FromRevision,
)
from agister.settings.formats.process import Process, Verification, Verify, Workspace

_NO_COPY = "Agister works in your worktree and makes no checkout"
OBSOLETE = {
    (Workspace, "setup"): _NO_COPY,
    (Verification, "where"): _NO_COPY,
    (Verify, "where"): _NO_COPY,
}
_ON_PROCESS = (
    "session",
    "timeout",
    "tools",
    "workspace",
    "isolation",
    "retry",
    "max_cost_usd",
    "stale",
)
MISPLACED: dict[tuple[type, str], str] = {
    (Workspace, "checkout"): "it is now workspace.revision",
    (Agent, "mcp"): "a process or an ask names its servers; an agent has only inherit: [mcp]",
    (Process, "agent"): "a process names no agent; bind it to one in a workflow",
    **{(Agent, name): "limits and sessions belong to the process" for name in _ON_PROCESS},
    **{
        (source, "optional"): "every value is required; give its param a default instead"
        for source in (FromParam, FromFile, FromRevision, FromDiff, FromChangedFiles)
    },
    **{(Council, name): "move it under guardrails" for name in Guardrails.__struct_fields__},
    **{
        (owner, name): "move it under guardrails.network"
        for owner in (Council, Guardrails)
        for name in Network.__struct_fields__
    },
    **{
        (Guardrails, name): "move it up, beside members"
        for name in ("mode", "report", "depth", "knowledge", "sandbox")
    },
}
