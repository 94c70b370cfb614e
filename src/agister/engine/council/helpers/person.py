"""Get a person's message to a helper, which has one task and so no next one to get it with."""

from typing import Any

from agister.engine.council.tools.tool import Caller


async def send_messages(caller: Caller, _answer: Any) -> str | None:
    """Ask for a turn if a message to this very helper waits. Each turn takes those along."""
    if all(member.name != caller.member for member in caller.council.members):
        record = caller.run.recorder.record
        call = next(call for call in record.running if call.step == caller.call)
        for number in caller.run.control.messages_for(caller.call).keys() - set(call.messages):
            if (record.messages[number - 1].step or "").rpartition("/")[2] == caller.member:
                return "A message came for you while you worked. Take it into account."
    return None
