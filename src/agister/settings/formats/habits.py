"""Fields that other workflow tools have, with what to write here in their place."""

from typing import NamedTuple

from agister.settings.formats.agent import Agent
from agister.settings.formats.guards import Guards
from agister.settings.formats.guards.commits import CommitGuard
from agister.settings.formats.guards.impact import ImpactRules, RiskZone
from agister.settings.formats.guards.instructions import InstructionFile
from agister.settings.formats.guards.route import RouteProfile, RouteRule, RouteRules
from agister.settings.formats.guards.skills import SkillGuard
from agister.settings.formats.inputs import Param
from agister.settings.formats.process import Output, Process
from agister.settings.formats.workflow import Arm, Call, ForEach, Join, Repeat, Step, Workflow


class Habit(NamedTuple):
    meant: str | None  # the field that stands for it
    fix: str


def _renamed(names: str, meant: str) -> dict[str, Habit]:
    return _instead(names, f"write {meant} in its place", meant)


def _instead(names: str, fix: str, meant: str | None = None) -> dict[str, Habit]:
    return dict.fromkeys(names.split(), Habit(meant, fix))


_NODE = _renamed("id name key step step_id label", "node")
_ORDER = _instead(
    "needs depends_on depends dependencies after requires next then",
    "remove it: steps run in the order written, and those in parallel: {steps: [...]} together",
)
_AGENT = _instead(
    "provider runtime engine llm", "write agent: <name>, such as claude or codex", "agent"
)
_EFFORT = _renamed("reasoning_effort model_reasoning_effort thinking", "effort")
_HOST = _instead("runs_on container image", "remove it: every step runs on this machine")
_TIMEOUT = {
    **_instead("timeout_minutes", "write timeout, with a unit, as timeout: 10m", "timeout"),
    **_instead(
        "timeout_seconds timeout_ms", "write timeout, with a unit, as timeout: 90s", "timeout"
    ),
}
_SCHEMA = _instead(
    "schema output_schema json_schema output_format response_format",
    "write output: {schema: <the JSON Schema>}",
    "output",
)
_TOOLS = _instead("allowed_tools allowedtools", "write tools: {allow: [<permission>]}", "tools")
_PARAMS = {
    **_instead(
        "inputs params parameters args arguments vars variables",
        "write input: {params: {<name>: {default: ...}}}",
        "input",
    ),
    **_instead("values", "put it under input, as input: {values: ...}", "input"),
}
_CALL = {
    **_NODE,
    **_ORDER,
    **_AGENT,
    **_EFFORT,
    **_renamed("params parameters args arguments", "with"),
    **_instead("process", "write uses: process:<name>", "uses"),
}
_OUTSIDE_STEPS = _instead(
    "prompt ask run", "it belongs to a step; write steps: [{ask: ...}]", "uses"
)
_BODY = _renamed("do body nodes tasks then", "steps")
_BUDGET = _renamed("budget token_budget max_total_tokens tokens", "max_tokens")
_PATHS = _renamed("globs files patterns", "paths")

_HABITS: dict[type, dict[str, Habit]] = {
    Step: {
        **_CALL,
        **_HOST,
        **_TIMEOUT,
        **_SCHEMA,
        **_TOOLS,
        **_renamed("prompt instruction instructions message task", "ask"),
        **_renamed("command cmd script bash sh exec", "run"),
        **_renamed("when condition", "if"),
        **_renamed("environment", "env"),
        **_renamed("approval", "approve"),
        **_instead("workflow", "write uses: workflow:<name>", "uses"),
        **_instead("shell", "a command goes in run, and /bin/sh runs it; remove shell", "run"),
        **_instead("input inputs", "write with for the params of uses, or values for an ask's"),
        **_instead("outputs register", "remove it: later steps read ${steps.<node>.output}"),
        **_instead("continue_on_error ignore_errors allow_failure", "write on_failure: continue"),
        **_instead(
            "working_directory cwd dir", "remove it, and start the command with cd <folder> &&"
        ),
        **_instead("permissions workspace", "to let the step write, give it access: read-write"),
        **_instead(
            "strategy matrix with_items foreach items",
            "write for_each: {in: <list>, steps: [...]}",
            "for_each",
        ),
        **_instead(
            "loop while until retry retries",
            "put the step in repeat: {max: 3, until: <condition>, steps: [...]}",
            "repeat",
        ),
        **_instead("steps", "put them under repeat, for_each or parallel, one level in", "repeat"),
        **_instead("else", "write branch: [{if: <condition>, steps: [...]}, {steps: [...]}]"),
    },
    Call: _CALL | _OUTSIDE_STEPS,
    Join: _CALL | _OUTSIDE_STEPS,
    Workflow: {
        **_HOST,
        **_TIMEOUT,
        **_PARAMS,
        **_instead(
            "jobs nodes tasks stages", "write steps, as one list with a - for each step", "steps"
        ),
        **_renamed("outputs", "output"),
        **_instead("on trigger triggers", "remove it: a workflow starts when it is run"),
        **_instead("env environment", "give it to each step with run that needs it"),
        **_instead("agent model effort provider", "give each step its agent, model and effort"),
    },
    Process: {
        **_TIMEOUT,
        **_PARAMS,
        **_SCHEMA,
        **_TOOLS,
        **_instead("model effort", "set it on the agent, or on the step that uses this process"),
        **_instead("access", "write workspace: {access: ...}", "workspace"),
    },
    Agent: _EFFORT | _renamed("provider engine", "runtime"),
    Param: {
        **_instead("required optional", "remove it: a param is required unless it has a default"),
        **_instead("type", "remove it: a param declares no type"),
    },
    Output: _instead(
        "type properties required additionalproperties items enum",
        "put the JSON Schema under schema, as output: {schema: {type: object, ...}}",
        "schema",
    ),
    Repeat: {
        **_BODY,
        **_renamed("max_iterations max_attempts times count limit", "max"),
        **_instead("while", "write until, with the opposite condition", "until"),
    },
    ForEach: {
        **_BODY,
        **_renamed("items over list", "in"),
        **_renamed("max_parallel concurrency", "max"),
        **_instead("as var", "remove it: the steps read each one as ${item}"),
    },
    Arm: _BODY | _renamed("when condition", "if"),
    Guards: _renamed("provenance", "commits") | _renamed("context router routes", "route"),
    InstructionFile: _renamed("terms", "required_terms")
    | _instead("purpose", "write it as a # comment"),
    CommitGuard: _renamed("agent_branches", "branches") | _renamed("agents", "agent_words"),
    SkillGuard: _renamed("source root", "canonical") | _renamed("targets", "mirrors"),
    RouteRules: _BUDGET | _renamed("baseline", "always") | _renamed("context_profiles", "profiles"),
    RouteProfile: _BUDGET
    | _renamed("baseline", "always")
    | _renamed("max_rule_packs", "max_rules"),
    RouteRule: {
        **_PATHS,
        **_renamed("words keywords", "terms"),
        **_renamed("commands", "checks"),
        **_renamed("why label", "reason"),
    },
    ImpactRules: _renamed("risk_zones", "zones"),
    RiskZone: _PATHS | _renamed("commands checks", "gates"),
}
_TITLE = Habit("description", "write description in its place; node is the step's short name")


def habit_of(kind: type, key: str, value: object, others: set[str]) -> Habit | None:
    """Look up an unknown field. `others` are the fields beside it."""
    habit = _HABITS.get(kind, {}).get(key.lower().replace("-", "_"))
    if kind is Step and key in ("name", "label") and (" " in str(value) or others & {"id", "node"}):
        habit = _TITLE
    if habit and habit.meant in others and habit == _renamed(key, habit.meant).get(key):
        return Habit(None, f"remove it, or merge it into {habit.meant}")
    return habit
