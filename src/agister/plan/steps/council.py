"""Plan a council step: a call for each task that each seat can get."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from agister.common.text import suggest
from agister.plan.documents.council import DEBATING, LONGEST, TASKS, debates, question_fault
from agister.plan.documents.node import NodePlanner
from agister.plan.documents.process import work_of
from agister.plan.documents.roles import READER, READER_STALE, WRITER, WRITER_STALE
from agister.plan.expressions import typecheck
from agister.plan.expressions.typecheck import BOOLEAN, TEXT, record
from agister.plan.model import CallStep, CouncilStep, ResolvedProcess, Seat
from agister.plan.resolution import Resolution
from agister.record.council import MODES, Claim, Guardrails
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats import council as councils
from agister.settings.formats.inputs import FromParam, Inputs, Param
from agister.settings.formats.process import Output, Process, Tools, Workspace

_CLAIM = dict.fromkeys(Claim.__struct_fields__) | {
    "status": typecheck.one_of("agreed", "contested", "rejected")
}
_DISSENT = {"member": TEXT, "vote": typecheck.one_of("amend", "block"), "reason": TEXT}
OUTPUT = record(
    {
        "text": TEXT,
        "signed": BOOLEAN,
        "claims": {"type": "array", "items": record(_CLAIM)},
        "dissent": {"type": "array", "items": record(_DISSENT)},
    }
)
_TAKES = Inputs(
    params={"topic": Param()}
    | dict.fromkeys(("description", "documents", "mode"), Param(default=""))
)
_PARAMS = ("topic", "description", "documents", "you", "board", "task")
_INPUTS = Inputs(
    params=dict.fromkeys(_PARAMS, Param(default="")),
    values=dict.fromkeys(_PARAMS, FromParam()),
)


def council_step(
    site: NodePlanner, uses: str, given: Mapping[str, Any], outcomes: str | None, /, **common: Any
) -> CouncilStep | None:
    """`outcomes` is a template for what the steps that ran together just before came to."""
    ref = Ref("council", uses.removeprefix("council:"))
    council: councils.Council | None = site.use(ref, "uses")
    site.check_params(str(ref), _TAKES, given, "set {} in with")
    if not _is_sound(site, given) or council is None:
        return None
    if any(finding.kind == "broken" for finding in site.resolver.resolve(ref)[1].findings):
        return None
    mode, members = given.get("mode") or council.mode, council.members
    chair = _with_role(members, "chair") or next(filter(debates, members))
    scribe = _with_role(members, "scribe") or chair
    seating = _Seating(site, mode, common.get("reusable", True))
    seats = [seating.seat(member) for member in members]
    if None in seats:
        return None
    return CouncilStep(
        **{"node": site.node, **common},
        name=None if site.documents[ref].sources[0].layer == "request" else ref.name,
        mode=mode,
        guardrails=_guardrails(mode, council.guardrails),
        seats=[seat for seat in seats if seat],
        chair=chair.name,
        scribe=scribe.name,
        given=_question(given, outcomes),
    )


def _is_sound(site: NodePlanner, given: Mapping[str, Any]) -> bool:
    """Text with an expression in it can be measured only when the step runs."""

    def refuse(field: str, message: str, fix: str = "") -> None:
        site.trace.refuse(site.workflow.problem((*site.path, "with", field), message, fix))

    for field in LONGEST:
        text = given.get(field)
        if isinstance(text, str) and "${" not in text and (fault := question_fault(field, text)):
            refuse(field, fault)
    if (mode := given.get("mode")) is None or mode in MODES:
        return True
    if "${" in str(mode):
        fix = f"write one of {', '.join(MODES)}"
        refuse("mode", "cannot be an expression, as permissions are planned before the run", fix)
    else:
        refuse("mode", f"there is no mode {mode!r}", suggest(str(mode), MODES))
    return False


def _question(given: Mapping[str, Any], outcomes: str | None) -> dict[str, Any]:
    question = {field: given.get(field) or "" for field in ("topic", "description", "documents")}
    if outcomes:
        own = question["documents"] or []
        outcomes = f"# The outcomes of the steps just before\n\n{outcomes}"
        question["documents"] = [*(own if isinstance(own, list) else [own]), outcomes]
    return question


def _with_role(members: list[councils.Member], role: str) -> councils.Member | None:
    return next((member for member in members if member.role == role), None)


def _guardrails(mode: str, written: councils.Guardrails) -> Guardrails:
    own = structs.asdict(written)
    own |= {"debate": own["debate"].enabled, "inherit_board": own.pop("graph").inherit_board}
    of_mode = Guardrails(debate=mode != "chat")
    return structs.replace(of_mode, **{name: v for name, v in own.items() if v is not None})


def _process(task: str, mode: str) -> Process:
    writes = mode == "coding" and task == "execute"
    tools = WRITER if writes else READER
    web = ["network"] * (mode == "research")
    return Process(
        prompt=f"council_{task}",
        session="resumable",
        input=_INPUTS,
        workspace=Workspace(access="read-write" if writes else "read-only"),
        tools=Tools(require=tools.require, allow=[*tools.allow, *web]),
        stale=WRITER_STALE if writes else READER_STALE,
        output=Output(schema=f"council_{task}"),
        verify="verify:repo" if writes else None,
        env={"PYTHONDONTWRITEBYTECODE": "1"} if writes else {},  # or it would enter the patch
    )


class _Seating:
    """Plans each task once, and each agent once as a reader and once as a writer."""

    def __init__(self, site: NodePlanner, mode: str, reusable: bool) -> None:
        self._site = site
        self._reusable = reusable
        self._works = {task: self._work(task, mode) for task in TASKS}
        self._bound: dict[tuple[str, str], CallStep | None] = {}

    def _work(self, task: str, mode: str) -> tuple[ResolvedProcess, list[Document]]:
        site, process = self._site, _process(task, mode)
        trace = Resolution(site.trace.settings, Ref("process", process.prompt))
        document = structs.replace(site.workflow, ref=trace.ref, value=process, within=site.path)
        texts = {"prompt": trace.named("prompt", process.prompt, document, ())}
        scope = {
            "param": typecheck.named(_PARAMS, "param"),
            "value": typecheck.named(_PARAMS, "value"),
        }
        work = work_of(trace, document, site.resolver.service, texts, scope)
        site.trace.include(trace, f"node {site.node}")
        return work, list(trace.documents.values())

    def seat(self, member: councils.Member) -> Seat | None:
        """Any member may have to take over from an absent chair or scribe."""
        tasks = [task for task in TASKS if debates(member) or task not in DEBATING]
        chosen = self._site.resolver.agents
        agent = chosen.get(member.name) or chosen.get(self._site.node) or chosen.get("*")
        calls = {task: self._call(member.name, agent or member.agent, task) for task in tasks}
        if None in calls.values():
            return None
        return Seat(
            name=member.name,
            role=member.role,
            description=member.description,
            debates=debates(member),
            calls={task: call for task, call in calls.items() if call},
        )

    def _call(self, member: str, agent: str, task: str) -> CallStep | None:
        work, documents = self._works[task]
        key = agent, work.process.workspace.access
        if key not in self._bound:
            # A site of its own: a call's key must not depend on other seats, or on the guardrails.
            at = self._site
            site = NodePlanner(at.resolver, at.trace, at.workflow, at.path, at.node)
            site.use(Ref("service", "service"), "uses")
            self._bound[key] = site.call_on(work, agent, {}, reusable=self._reusable)
        if (bound := self._bound[key]) is None:
            return None
        return structs.replace(
            bound, node=member, work=work, documents=[*documents, *bound.documents]
        )
