"""Start a run from an A2A message: its text, and any fields of `POST /runs`."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import msgspec
from msgspec import structs

from agister.common.errors import AgisterError
from agister.common.text import is_blank, listing, shorten
from agister.engine.project import require_document
from agister.operations.a2a.messages import MAX_ID, about_message_id, key_of
from agister.operations.errors import blaming
from agister.operations.scope import Scope
from agister.operations.start import start_run
from agister.operations.start_body import RunBody
from agister.operations.workflows import checked_resolver
from agister.plan.documents.council import MAX_LENGTHS
from agister.record.request import A2aCall
from agister.settings.files import Ref

CONTEXT = "a2a_context"  # the name of a task's contextId in its run's metadata


def options_in(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the run's fields out of a message's metadata, where clients also put their own.

    A misspelt limit would cost money, so a name that is nearly a field's is refused.
    """
    known = RunBody.__struct_fields__
    for name in metadata.keys() - set(known):
        if close := get_close_matches(name[:60].lower(), known, 1, 0.8):
            cause = f"a run has no field {shorten(name, 60)!r}"
            raise AgisterError(cause, f"did you mean {close[0]}?", field=name)
    return {name: value for name, value in metadata.items() if name in known}


def body_of(scope: Scope, text: str, options: Mapping[str, Any], context_id: str) -> RunBody:
    try:
        body = msgspec.convert(options, RunBody)
    except msgspec.ValidationError as error:
        raise AgisterError(f"the run's fields are wrong: {error}", field="message") from None
    if len(context_id) > MAX_ID:
        raise AgisterError(f"a contextId has at most {MAX_ID} characters", field="contextId")
    if context_id:
        body.metadata = body.metadata | {CONTEXT: context_id}
    if is_blank(text):
        return body
    if body.workflow:
        return structs.replace(body, text=body.text | {_open_param(scope, body): text})
    if body.reuse is not None:
        raise AgisterError("the text has no place in a reuse", "name the workflow", field="reuse")
    if body.topic is None:
        body.topic, text = _topic_and_rest(text)
    body.description = "\n\n".join(filter(None, (text, body.description))) or None
    return body


def start_task(scope: Scope, body: RunBody, call: A2aCall, *, may_widen: bool) -> str:
    """Start the run and return its id. The same message gives the same run."""
    try:
        return start_run(scope, body, key_of(call), may_widen=may_widen, a2a=call).run_id
    except AgisterError as error:
        raise about_message_id(error) from None


def _topic_and_rest(text: str) -> tuple[str, str]:
    """Take the first line as the topic. One that is too long is also kept whole in the rest."""
    first, _, rest = text.strip().partition("\n")
    topic = shorten(first.strip(), MAX_LENGTHS["topic"])
    return topic, (rest if topic == first.strip() else text).strip()


def _open_param(scope: Scope, body: RunBody) -> str:
    """Name the workflow's one param that still needs a value, or else its only one."""
    resolver, name = checked_resolver(scope.project(body.dir).settings), body.workflow or ""
    with blaming("workflow"):
        require_document(resolver.settings, Ref("workflow", name))
    plan, resolution = resolver.workflow(name)
    if plan is None:
        problems = listing((str(each.problem) for each in resolution.findings), 3)
        raise AgisterError(f"workflow {name} cannot run: {problems}", field="workflow")
    unset = {key: p for key, p in plan.input.params.items() if key not in body.params | body.text}
    wanted = [key for key, param in unset.items() if param.default is None] or list(unset)
    if len(wanted) == 1:
        return wanted[0]
    if wanted:
        cause = f"the text could be any of {listing(wanted)} in workflow {name}"
        raise AgisterError(cause, "give the others as params", field="params")
    cause = f"workflow {name} has no param left for the text"
    raise AgisterError(cause, "send its fields as a data part, with no text", field="params")
