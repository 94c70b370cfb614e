"""The shape of each kind of step's output, against which later expressions are checked."""

from typing import get_args

from agister.plan.expressions.typecheck import INTEGER, TEXT, UNREAD, Shape, one_of, record
from agister.settings.formats.test import Verdict

_TEXTS = {"type": "array", "items": TEXT}
_STATUS = one_of("completed", "skipped", "failed", "interrupted", "refused")
_ERROR = record({"class": TEXT, "message": TEXT})
_TRY = {
    "step": TEXT,
    "number": INTEGER,
    "agents": _TEXTS,
    "verdict": one_of(*get_args(Verdict)),
    "status": _STATUS,
    "error": _ERROR,
    "lines": INTEGER,
    "files_changed": _TEXTS,
    "patch": TEXT,
}
APPROVAL = record({"decision": one_of("approved", "rejected"), "reason": TEXT})
COMMAND = record(
    {"exit_code": INTEGER, "stdout": TEXT, "stderr": TEXT, "lines": _TEXTS, "json": None}
)
VERIFICATION = record({}, if_none="a verification has no output, so read the step's status")


def outcome_shapes(outputs: dict[str, Shape]) -> dict[str, Shape]:
    return {node: record({"output": shape, "status": _STATUS}) for node, shape in outputs.items()}


def common_shape(shapes: list[Shape]) -> Shape:
    return shapes[0] if shapes and shapes.count(shapes[0]) == len(shapes) else None


def group_shape(output: Shape, *more: str) -> Shape:
    fields = {"node": TEXT, "status": _STATUS, "output": output, "error": _ERROR}
    return {"type": "array", "items": record(fields | dict.fromkeys(more))}


def best_of_shape(outputs: dict[str, Shape]) -> Shape:
    """Make the shape from those of the tries' outputs, by node."""
    node = TEXT if UNREAD in outputs else one_of(*outputs)
    output = common_shape([*outputs.values()])
    tries = {"type": "array", "items": record(_TRY | {"node": node, "output": output})}
    return record({"winner": node, "reason": TEXT, "output": output, "tries": tries})
