"""Restate a run whose council's writers had forks, as in a test they take turns."""

from msgspec import structs

from agister.plan.model import ADOPT
from agister.record.model import Call, Record


def in_turn(record: Record, notes: list[str]) -> Record:
    """Leave out the forks' own steps, and give each writer what reached the worktree."""
    below = tuple(f"{council.step}/execute/" for council in record.councils)
    calls = {call.step: call for call in record.calls}
    forked = [c for c in calls.values() if c.kind == "call" and c.writes and _is_writer(c, below)]
    states = {state.step: state for state in record.steps}
    changed: dict[str, Call] = {}
    left_out = {
        name
        for name in {*calls, *states}
        if any(name.startswith(start) and "/_" in name[len(start) - 1 :] for start in below)
    }
    for call in forked:
        fork, _, member = call.step.rpartition("/")
        if again := calls.get(f"{fork}/2/{member}"):
            changed[call.step] = structs.replace(again, step=call.step)
            states[call.step] = structs.replace(states[again.step], step=call.step)
            left_out |= {name for name in states if f"{name}/".startswith(f"{again.step}/")}
            notes.append(
                f"{call.step} was asked twice; the test has its second answer in the place of "
                "its first, so look at the files that later writers change too"
            )
        elif adoption := calls.get(f"{fork}/{ADOPT}"):
            result = structs.replace(call.result, files_changed=adoption.result.files_changed)
            changed[call.step] = structs.replace(call, content=adoption.content, result=result)
    return structs.replace(
        record,
        calls=[changed.get(c.step, c) for c in record.calls if c.step not in left_out],
        steps=[
            states[s.step] if s.step in changed else s
            for s in record.steps
            if s.step not in left_out
        ],
    )


def _is_writer(call: Call, below: tuple[str, ...]) -> bool:
    return call.step.startswith(below) and call.workspace == call.step.rpartition("/")[0]
