"""Make the seat of a helper or of a sub-council's member from that of the caller."""

from collections.abc import Iterable

from msgspec import structs

from agister.engine.council.tools.tool import Caller
from agister.plan.model import CallStep, Seat


def seat_like(caller: Caller, name: str, role: str, description: str, tools: Iterable[str]) -> Seat:
    """Seat a reader on the caller's agent, with those of `tools` that the caller has."""
    own = caller.job.seat
    reader = own.calls["vote"]
    calls = {
        task: structs.replace(_as_reader(call, reader) if call.writes else call, node=name)
        for task, call in own.calls.items()
    }
    return Seat(
        name=name,
        role=role,
        description=description,
        debates=False,
        calls=calls,
        tools=[tool for tool in tools if tool in own.tools],
    )


def _as_reader(writer: CallStep, reader: CallStep) -> CallStep:
    """Give a writer's prompt and schema to a call with a reader's permissions."""
    asked = writer.work
    process = structs.replace(
        reader.work.process, prompt=asked.process.prompt, output=asked.process.output
    )
    work = structs.replace(
        reader.work, name=asked.name, process=process, texts=asked.texts, schema=asked.schema
    )
    return structs.replace(reader, work=work, documents=writer.documents)
