"""Redact a command's output, unless a later step works on it.

Taking an assignment out of a diff or a settings file would corrupt what is made from it. So an
output that a later step reads keeps its assignments, as that step's inputs do, and is exact for a
resume or a reuse. Any other output is only a log.
"""

from typing import Any

from agister.common.advice import agister_command_here
from agister.common.errors import RunError
from agister.common.jsonvalues import map_strings
from agister.common.redaction import Redactor
from agister.common.scrubbing import without_named


def lines_of(text: str) -> list[str]:
    """Only a newline ends one: a file's name may hold what `splitlines` would also cut at."""
    lines = text.removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r") for line in lines]


def as_a_log(output: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """The output without its secret assignments, and with `redacted: true` if it had any."""
    stdout, stderr = (redactor.redact_all(output[stream]) for stream in ("stdout", "stderr"))
    try:
        value = map_strings(without_named(output["json"]), redactor.redact_all)
    except RecursionError:
        value = None
    if (stdout, stderr, value) == (output["stdout"], output["stderr"], output["json"]):
        return output
    texts = {"stdout": stdout, "stderr": stderr, "lines": lines_of(stdout)}
    return output | texts | {"json": value, "redacted": True}


def lost_output(step: str, run_id: str) -> RunError:
    """For a resume whose workflow was edited."""
    command = agister_command_here("run", "--reuse", run_id)
    said = f"the output of {step} was stored without its secrets, and a later step now reads it"
    return RunError("reuse", said, f"run that step again with `{command}`", step=step)
