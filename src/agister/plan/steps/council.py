"""Plan a council step: a call for each task that each seat can get."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from agister.common.text import suggest
from agister.plan.council_network import closed_network, limits_domains, network_of
from agister.plan.council_tools import NETWORK, seat_tools
from agister.plan.cursor import Cursor
from agister.plan.documents.council import (
    DEBATING,
    MAX_LENGTHS,
    OUTCOMES_TITLE,
    REPORT_TASKS,
    TASKS,
    debates,
    question_fault,
)
from agister.plan.documents.node import NodePlanner
from agister.plan.documents.process import embed_process
from agister.plan.documents.roles import READER, READER_STALE, WRITER, WRITER_STALE
from agister.plan.expressions import typecheck
from agister.plan.expressions.typecheck import BOOLEAN, TEXT, record
from agister.plan.model import CallStep, CouncilStep, Seat
from agister.plan.model_choice import requested, with_choice
from agister.plan.resolved import ModelChoice, ResolvedProcess
from agister.plan.sandbox.council_writer import sandboxed_writer
from agister.plan.sandbox.rules import Stated
from agister.plan.steps.council_report import REPORT_FIELDS, check_report_fields
from agister.record.council import MODES, Claim, Guardrails
from agister.settings.files import Ref
from agister.settings.formats import council as councils
from agister.settings.formats.inputs import FromParam, Inputs, Param
from agister.settings.formats.process import Output, Process, Tools, Workspace
from agister.settings.formats.service import Research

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
_STEP_PARAMS = Inputs(
    params={"topic": Param()}
    | dict.fromkeys(
        ("description", "documents", "mode", "knowledge", *REPORT_FIELDS), Param(default="")
    )
)
_PARAMS = ("topic", "description", "documents", "you", "board", "task")
_INPUTS = Inputs(
    params=dict.fromkeys(_PARAMS, Param(default="")),
    values=dict.fromkeys(_PARAMS, FromParam()),
)
_SCOPE = {root: typecheck.named(_PARAMS, root) for root in ("param", "value")}


def council_step(
    planner: NodePlanner, uses: str, params: dict[str, Any], outcomes: str | None, **common: Any
) -> CouncilStep | None:
    """Plan a council. `outcomes` is a template for the results of the parallel steps before it."""
    planner.here.at("with").check_template(params)
    ref = Ref("council", uses.removeprefix("council:"))
    council: councils.Council | None = planner.use(ref, "uses")
    planner.check_params(str(ref), _STEP_PARAMS, params)
    if not _check_with(planner.here.at("with"), params) or council is None:
        return None
    if any(finding.kind == "broken" for finding in planner.resolver.resolve(ref)[1].findings):
        return None
    mode, members = params.get("mode") or council.mode, council.members
    chair = _with_role(members, "chair") or next(filter(debates, members))
    scribe = _with_role(members, "scribe") or chair
    seating = _SeatPlanner(planner, mode, common.get("reusable", True), council)
    seats = [seating.seat(member, chairs=member is chair) for member in members]
    if None in seats:
        return None
    linked = [*_linked(planner.here.at("with").at("knowledge"), params), *(council.knowledge or ())]
    return CouncilStep(
        **{"node": planner.node, **common},
        name=None if planner.documents[ref].sources[0].layer == "request" else ref.name,
        mode=mode,
        guardrails=structs.replace(_guardrails(mode, council), knowledge=linked),
        seats=[seat for seat in seats if seat],
        chair=chair.name,
        scribe=scribe.name,
        tries_sandbox=mode == "coding" and council.sandbox is None,
        given=_question(params, outcomes) | {f: params[f] for f in REPORT_FIELDS if f in params},
        providers=planner.here.service.research or Research(),
    )


def _check_with(here: Cursor, params: Mapping[str, Any]) -> bool:
    """Check the step's `with`, and return whether its mode is usable.

    The length of text that holds an expression is checked when the step runs.
    """
    for field in MAX_LENGTHS:
        text = params.get(field)
        if isinstance(text, str) and "${" not in text and (fault := question_fault(field, text)):
            here.at(field).refuse(fault)
    check_report_fields(here, params)
    if (mode := params.get("mode")) is None or mode in MODES:
        return True
    if "${" in str(mode):
        fix = f"write one of {', '.join(MODES)}"
        message = "cannot be an expression, as permissions are planned before the run"
        here.at("mode").refuse(message, fix)
    else:
        here.at("mode").refuse(f"there is no mode {mode!r}", suggest(str(mode), MODES))
    return False


def _linked(here: Cursor, params: Mapping[str, Any]) -> list[str]:
    given = params.get("knowledge") or []
    names = given if isinstance(given, list) else [given]
    if all(isinstance(name, str) and "${" not in name for name in names):
        return names
    message = "must be a base's name or a list of them, as links are checked before the run"
    here.refuse(message, "write the names, with no expression")
    return []


def _question(params: Mapping[str, Any], outcomes: str | None) -> dict[str, Any]:
    question = {field: params.get(field) or "" for field in ("topic", "description", "documents")}
    if outcomes:
        own = question["documents"] or []
        outcomes = f"# {OUTCOMES_TITLE}\n\n{outcomes}"
        question["documents"] = [*(own if isinstance(own, list) else [own]), outcomes]
    return question


def _with_role(members: list[councils.Member], role: str) -> councils.Member | None:
    return next((member for member in members if member.role == role), None)


def _guardrails(mode: str, council: councils.Council) -> Guardrails:
    own = structs.asdict(council.guardrails)
    own |= {"report": council.report, "depth": council.depth}
    own |= {"debate": own["debate"].enabled, "inherit_board": own.pop("graph").inherit_board}
    own["network"] = network_of(council.guardrails.network)
    of_mode = Guardrails(debate=mode != "chat", report=mode == "research")
    return structs.replace(of_mode, **{name: v for name, v in own.items() if v is not None})


def _process(task: str, mode: str, sandbox: Stated, *, any_host: bool) -> Process:
    writes = mode == "coding" and task == "execute"
    tools = WRITER if writes else READER
    web = ["network"] if mode == "research" and any_host else []  # a CLI's own tools keep no list
    return Process(
        prompt=f"council_{task}",
        session="resumable",
        input=_INPUTS,
        workspace=Workspace(access="read-write" if writes else "read-only"),
        tools=Tools(require=tools.require, allow=[*tools.allow, *web]),
        stale=WRITER_STALE if writes else READER_STALE,
        output=Output(schema=f"council_{task}"),
        verify="verify:repo" if writes else None,
        env={"PYTHONDONTWRITEBYTECODE": "1"} if writes else {},  # keeps .pyc out of the patch
        sandbox=sandbox or None,
    )


class _SeatPlanner:
    """Plans each task once, and each agent once as a reader and once as a writer."""

    def __init__(
        self, planner: NodePlanner, mode: str, reusable: bool, council: councils.Council
    ) -> None:
        self._planner = planner
        self._mode = mode
        self._reusable = reusable
        self._sandbox = sandbox = council.sandbox
        listed = council.guardrails.network.allow_domains is not None
        any_host = not (listed or limits_domains(planner.resolver.guardrails))
        here, via = structs.replace(planner.here, scope=_SCOPE), f"node {planner.node}"
        self._processes = {
            task: embed_process(
                here,
                Ref("process", f"council_{task}"),
                _process(task, mode, sandbox, any_host=any_host),
                via,
            )
            for task in (*TASKS, *REPORT_TASKS)
        }
        self._bound: dict[tuple[str, str], CallStep | None] = {}

    def seat(self, member: councils.Member, *, chairs: bool) -> Seat | None:
        """Plan a member's calls. It gets the chair's and scribe's too, in case they are absent."""
        tasks = [task for task in self._processes if debates(member) or task not in DEBATING]
        chosen = self._planner.resolver.agents
        agent = chosen.get(member.name) or chosen.get(self._planner.node) or chosen.get("*")
        calls = {task: self._call(member.name, agent or member.agent, task) for task in tasks}
        if None in calls.values():
            return None
        execute = calls["execute"]
        assert execute
        is_open = execute.writes and self._sandbox is None and execute.sandbox is None
        return Seat(
            name=member.name,
            role=member.role,
            description=member.description,
            debates=debates(member),
            calls={task: call for task, call in calls.items() if call},
            sandboxed=sandboxed_writer(self._planner.here, execute) if is_open else None,
            tools=self._tools(member, execute.work, chairs=chairs),
        )

    def _tools(self, member: councils.Member, work: ResolvedProcess, *, chairs: bool) -> list[str]:
        tools = seat_tools(member.role, self._mode, member.tools, chairs=chairs)
        closed = closed_network(work, self._planner.here.service)
        lost = [name for name in tools if closed and name in NETWORK]
        if lost and member.tools:
            message = f"{member.name} does not get {', '.join(lost)}, as {closed}"
            self._planner.here.at("uses").warn(message, "remove that from its tools")
        return [name for name in tools if name not in lost]

    def _call(self, member: str, agent: str, task: str) -> CallStep | None:
        work, documents = self._processes[task]
        key = agent, work.process.workspace.access
        if key not in self._bound:
            # A new planner has used no document, so the call's key is free of the other seats'.
            planner = NodePlanner(self._planner.here, self._planner.node)
            planner.use(Ref("service", "service"), "uses")
            self._bound[key] = planner.call_on(work, agent, {}, reusable=self._reusable)
        if (bound := self._bound[key]) is None:
            return None
        used = [*documents.values(), *bound.documents]
        choice = requested(ModelChoice(), self._planner.resolver.models, member, self._planner.node)
        return with_choice(structs.replace(bound, node=member, work=work, documents=used), choice)
