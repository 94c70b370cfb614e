"""Get a usable output from an agent's answer, asking for repairs within a bound."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from agister.common.errors import RunError
from agister.common.jsonvalues import map_strings, parse_json
from agister.common.text import count
from agister.engine.agent import prompts
from agister.engine.agent.conversation import Conversation
from agister.engine.recorder import Recorder
from agister.plan.resolved import ResolvedProcess
from agister.record import events
from agister.settings.json_schemas import violations

_FENCED = re.compile(r"(?ms)^```(?:json)?[ \t]*\r?\n(.*?)^```")


async def output_of(
    recorder: Recorder,
    work: ResolvedProcess,
    name: str,
    conversation: Conversation,
    answering: Awaitable[str],
    check: Callable[[Any], str | None] | None = None,
) -> Any:
    if work.schema is None:
        return await answering
    rules = work.process.output
    repairs = 0
    while True:
        try:
            output, problem = _read(await answering, work.schema)
        except RunError as error:
            if error.kind != "invalid_output":
                raise
            output, problem = None, str(error)
        # JSON has many ways to spell a secret, so the parsed value is redacted again.
        output = map_strings(output, recorder.redactor.redact_known)
        if problem is None and check:
            problem = check(output)
        if problem is None:
            return output
        problem = recorder.redactor.redact_all(problem)
        recorder.emit(events.OutputInvalid(problem), name)
        if repairs == rules.max_repairs:
            break
        repairs += 1
        answering = conversation.say(prompts.output_repair(problem), "output_repair")
    cause = f"the answer is not valid after {count(repairs, 'repair')}: {problem}"
    if rules.require_valid:
        raise RunError("invalid_output", cause)
    recorder.warn(cause, name)
    return output


def json_in(answer: str) -> Any:
    """Return the JSON value of an answer. Raises ValueError."""
    try:
        return parse_json(answer)
    except ValueError:
        with suppress(IndexError, ValueError):
            return parse_json(_FENCED.findall(answer)[-1])  # models like to fence their JSON
        raise


def _read(answer: str, schema: Any) -> tuple[Any, str | None]:
    """Return the answer's JSON value, or else its text, and what is wrong with it."""
    try:
        value = json_in(answer)
    except ValueError as error:
        return answer, f"it is not JSON ({error})" if answer.strip() else "it is empty"
    faults = violations(schema, value) if schema else []
    return value, f"it does not fit the schema ({'; '.join(faults)})" if faults else None
