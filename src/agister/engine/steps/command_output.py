"""Redact a command's output, unless a later step works on it.

Taking an assignment out of a diff or a settings file would corrupt what is made from it. So an
output that a later step reads keeps its assignments, as that step's inputs do, and is exact for a
resume or a reuse. Any other output is only a log.
"""

from typing import Any

from agister.common.advice import agister_command_here
from agister.common.errors import RunError
from agister.common.jsonvalues import map_strings
from agister.common.secrets.json_redactor import without_named
from agister.common.secrets.redactor import Redactor


def lines_of(text: str) -> list[str]:
    """Split at newlines only: a file's name may hold what `splitlines` would also cut at."""
    lines = text.removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r") for line in lines]


def as_a_log(output: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """Remove secret assignments from an output, and add `redacted: true` if it had any."""
    stdout, stderr = (redactor.redact_all(output[stream]) for stream in ("stdout", "stderr"))
    value = map_strings(without_named(output["json"]), redactor.redact_all)
    if (stdout, stderr, value) == (output["stdout"], output["stderr"], output["json"]):
        return output
    texts = {"stdout": stdout, "stderr": stderr, "lines": lines_of(stdout)}
    return output | texts | {"json": value, "redacted": True}


def lost_output(step: str, run_id: str) -> RunError:
    """Make the error for a resume whose edited workflow now reads a redacted output."""
    command = agister_command_here("run", "--reuse", run_id)
    cause = f"the output of {step} was stored without its secrets, and a later step now reads it"
    return RunError("reuse", cause, f"run that step again with `{command}`", step=step)
