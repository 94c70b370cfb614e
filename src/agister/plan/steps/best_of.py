"""Plan what a `best_of` step has besides its tries: their number, their check and their judge."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from agister.plan import model
from agister.plan.cursor import Cursor
from agister.plan.documents.node import NodePlanner
from agister.plan.documents.process import resolve_verification
from agister.settings.formats import workflow as formats
from agister.settings.formats.process import Output, Tools, Verification

# The engine narrows `winner` to the labels of the tries that are left.
_JUDGEMENT = {
    "type": "object",
    "properties": {"winner": {"type": "string"}, "reason": {"type": "string"}},
    "required": ["winner", "reason"],
    "additionalProperties": False,
}
# Codex reads files through a sandboxed shell, which brings the last four with it.
_JUDGE_MAY = (
    *("repository.read", "repository.search", "repository.diff", "repository.history.read"),
    *("process.execute", "host.read"),
)
_REPAIR_FIELDS = ("max_attempts", "instruction", "quick")


def check_tries(here: Cursor, spec: formats.BestOf, valid: dict[int, model.Step]) -> None:
    count = spec.count if isinstance(spec.count, int) else 1  # an expression is checked in the run
    if (tries := count * len(spec.steps)) > model.MAX_TRIES:
        is_enough = len(spec.steps) <= model.MAX_TRIES
        field, fix = ("count", "lower it") if is_enough else ("steps", "give fewer")
        here.at(field).refuse(f"makes {tries:,} tries, over the limit of {model.MAX_TRIES}", fix)
    for index, step in valid.items():
        if not step.writes:
            message = f"step {step.node} cannot write, and a try that changes nothing is out"
            fix = "give it read-write access, or compare answers with a parallel step"
            here.at("steps", index).refuse(message, fix)
        if step.on_failure != "stop":
            message = "is of no use on a try: one that fails is out, and the others go on"
            here.at("steps", index, "on_failure").refuse(message, "remove it")


def plan_check(here: Cursor, verify: str | Verification | None) -> Verification | None:
    """Resolve the check of each try. A named one may have repair fields, for its other users."""
    if isinstance(verify, Verification):
        assert here.document.node
        written = here.document.node.nearest(here.path).fields
        for field in filter(written.__contains__, _REPAIR_FIELDS):
            message = "is of no use here, since a try that fails this check is not repaired"
            here.at(field).refuse(message, "remove it; to repair, give the try a verify of its own")
    verification = resolve_verification(here, verify)
    return verification and structs.replace(verification, max_attempts=1)


def plan_judge(here: Cursor, agent: str, common: Mapping[str, Any]) -> model.CallStep | None:
    """Plan the judge's call. A request rebinds it by the name of the `best_of` step."""
    planner = NodePlanner(here, common["node"], agent_field="judge")
    tools = Tools(allow=[name for name in _JUDGE_MAY if name in here.service.permissions])
    process = planner.ask_process(formats.Step(output=Output(format="json"), tools=tools))
    return planner.call(
        structs.replace(process, name=model.JUDGE, schema=_JUDGEMENT),
        agent,
        {"ask": "Choose the best patch."},
        node=model.JUDGE,
        site=f"{common['site']}/{model.JUDGE}",
        reusable=common["reusable"],
    )
