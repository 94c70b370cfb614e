"""What an interactive session is to be, decided before its run is recorded."""

from typing import NamedTuple

from agister.engine.history import EarlierCall
from agister.engine.project import Project
from agister.plan.resolved import ResolvedAgent
from agister.record.model import Fork
from agister.settings.catalog import Document

STEP = "session"


class SessionPlan(NamedTuple):
    project: Project  # the worktree that it works in, or that its fork is made from
    profile: ResolvedAgent
    documents: list[Document]  # that define the agent
    opened: EarlierCall | None = None  # the call whose session it goes on in
    fork: Fork | None = None  # that call's: the kept one to work in, or the one to make again
    context: str = ""  # what a new session is told besides
