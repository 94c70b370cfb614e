"""A scripted model that answers any call of the shipped workflows, the gate and goals.

It reads each request, so calls may come in any order and at once. Answers are filled in from the
schema that the request holds.
"""

from typing import NamedTuple

from support.real.agents import say

_OPENING = "You are working on one step of an Agister workflow"
_FOLLOW_UP = "Agister has more to tell you about this step."


class Turn(NamedTuple):
    messages: list[str]  # from Agister, in this session
    tool_calls: int  # since the last of them
    schema: dict | None

    @property
    def text(self):
        return "\n".join(self.messages)

    @property
    def fields(self):
        return (self.schema or {}).get("properties", {})

    @property
    def role(self):
        if self.schema is None or "files_changed" in self.fields:
            return "implement"
        if "verdict" in self.fields:
            return "judge"
        marks = {"checklist": "plan", "findings": "review", "items": "implement"}
        return next(role for field, role in marks.items() if field in self.fields)


class Work(NamedTuple):
    """What an implementer does in one turn: its tool calls, then these fields of its answer."""

    tool_calls: list
    answer: dict


def read_turn(body):
    """Read a Turn from a request in Anthropic's dialect or in OpenAI's Responses."""
    messages, tool_calls = [], 0
    for item in body.get("messages") or body["input"]:
        content = item.get("content") or []
        for part in [item, *([{"text": content}] if isinstance(content, str) else content)]:
            text = part.get("text", "")
            if item.get("role") == "user" and (_OPENING in text or _FOLLOW_UP in text):
                messages, tool_calls = [*messages, text], 0
            tool_calls += part.get("type") in ("tool_use", "custom_tool_call", "function_call")
    tools = {tool.get("name"): tool.get("input_schema") for tool in body.get("tools", [])}
    schema = tools.get("StructuredOutput") or body.get("text", {}).get("format", {}).get("schema")
    return Turn(messages, tool_calls, schema)


def fill(schema, overrides=None):
    """Return the smallest value that fits: no findings, and the first choice, which passes."""
    kinds = schema.get("type", [])
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return fill(schema["anyOf"][-1])
    if "null" in kinds:
        return None
    if "object" in kinds:
        required = {name: fill(schema["properties"][name]) for name in schema.get("required", [])}
        return required | (overrides or {})
    if "array" in kinds:
        return [fill(schema["items"])] * schema.get("minItems", 0)
    return {"string": "Scripted.", "integer": 1, "boolean": False}[kinds]


class Developer:
    """Plans, reviews and judges with no objection. `implement` maps a Turn to its Work."""

    def __init__(self, agent, implement):
        self.turns = []
        self._agent, self._implement = agent, implement
        agent.server.reply_to = self._reply_to

    def turns_of(self, role, words):
        return [turn for turn in self.turns if turn.role == role and words in turn.text]

    def _reply_to(self, request):
        self._agent.server.requests.append(request)
        turn = read_turn(request.body)
        if not turn.tool_calls:
            self.turns.append(turn)
        work = Work([], {"checklist": ["Do it."]} if turn.role == "plan" else {})
        if turn.role == "implement":
            work = self._implement(turn)
        if turn.tool_calls < len(work.tool_calls):
            return work.tool_calls[turn.tool_calls]
        if turn.tool_calls > len(work.tool_calls):  # the CLI refused the answer; do not loop
            return {"status": 400}
        if turn.schema is None:
            return say("Done.")
        overrides = {name: value for name, value in work.answer.items() if name in turn.fields}
        return self._agent.structured(fill(turn.schema, overrides))
