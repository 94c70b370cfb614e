"""Build the request for a follow-up: a new run of a finished run's council, given its text."""

from pathlib import Path
from typing import Any

from agister.common.errors import AgisterError
from agister.deliverables.formats import deliverable
from agister.engine.replay.request import original_request
from agister.knowledge.bases import EARLIER_RUNS, opened
from agister.operations.council import NAME, council_request
from agister.plan.documents.council import FOLLOWED_TITLE
from agister.record.council import Council
from agister.record.model import LIVE, Record, council_to_follow
from agister.record.redact import scrubber_of
from agister.record.request import Request
from agister.record.run_folder import RunFolder


def follow_up_request(
    earlier: RunFolder, home: Path, directory: Path, topic: str, **asked: Any
) -> Request:
    """Take the options of `council_request`. What they leave open is as in the earlier run."""
    council, was = _followed(earlier.record), original_request(earlier)
    asked = {name: value for name, value in asked.items() if value not in (None, [])}
    is_direct = f"workflows/{NAME}.yaml" in was.documents
    keeps_seats = not asked.keys() & {"council", "size"}
    keeps_agents = keeps_seats and "agent" not in asked
    same: dict[str, Any] = {"outputs": was.outputs}
    if "council" not in asked:
        same["mode"] = council.mode
    if keeps_seats:
        same |= {"council": council.name} if council.name else {"size": len(council.members)}
    if "council" not in asked and (was.agents or council.name is None):
        agents = [member.agent for member in council.members]
        same["agent"] = agents[: asked.get("size")]
    if is_direct:
        same["description"] = was.params.get("description")
    text = deliverable(council, scrubber_of(was))
    asked["documents"] = asked.get("documents", {}) | {FOLLOWED_TITLE: text}
    request = council_request(home, directory, topic, **same | asked)
    linked = [*request.guardrails.get("knowledge", ()), *_still_there(home, council)]
    request.guardrails = was.guardrails | request.guardrails
    request.guardrails["knowledge"] = list(dict.fromkeys(linked))
    if keeps_agents and is_direct:
        request.models = was.models | request.models
    request.follows, request.sandbox = earlier.record.run_id, was.sandbox
    return request


def _followed(record: Record) -> Council:
    if council := council_to_follow(record):
        return council
    if record.status in LIVE:
        cause = f"run {record.run_id} has not finished"
        raise AgisterError(cause, "wait for it", field="follow_up", category="conflict")
    cause = f"no council of run {record.run_id} has written a text"
    raise AgisterError(cause, "name a run in which one has", field="follow_up")


def _still_there(home: Path, council: Council) -> list[str]:
    if not council.guardrails.knowledge:
        return []
    with opened(home) as bases:
        known = [*bases.names(), EARLIER_RUNS]
    return [name for name in council.guardrails.knowledge if name in known]
