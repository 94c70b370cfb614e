"""Tell from an attempt's runs whether it is cut off, is a fault, or is to be graded."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from agister.common.files import MIB
from agister.record.errors import details_of
from agister.record.model import Call, Error, Record

_OUTAGES = ("provider", "auth", "capacity")
_NOT_THE_WORKS = ("settings", "input", "in_use", "worktree", "runtime", "baseline", "reuse", "link")
_FULL_DISK = 64 * MIB


def limit_scope(record: Record) -> str | None:
    """Name the scope whose limit ended the run, if one did."""
    limit = record.result.error and details_of(record.result.error).limit
    return limit.scope if limit else None


def is_out_of_share(record: Record, own_cap: float | None) -> bool:
    """Whether the run ended at its part of `--max-cost`. `own_cap` is the variant's limit."""
    error = record.result.error
    is_capped = error is not None and error.kind == "budget" and limit_scope(record) == "run"
    return is_capped and record.request.max_cost_usd != own_cap


def is_cut_off(record: Record, own_cap: float | None) -> bool:
    """Whether the run ended for a reason that has nothing to do with its variant or its agents."""
    error = record.result.error
    is_stopped = error is not None and error.kind in ("cancelled", "lost")
    return is_stopped or limit_scope(record) == "home" or is_out_of_share(record, own_cap)


def fault_in(records: Sequence[Record], home: Path) -> Error | None:
    """Return the error that says nothing of the variant, in a run or the last of its resumes.

    An outage counts even if the workflow went on. Any other error counts only if nothing has
    worked in the checkout yet, since an agent can cause those: by removing `.git`, or a file that
    a later step reads.
    """
    last, error = records[-1], records[-1].result.error
    if outage := next(filter(_met_an_outage, last.calls), None):
        return outage.result.error
    if error and error.kind == "storage" and shutil.disk_usage(home).free < _FULL_DISK:
        return error
    if error is None or any(_has_worked(call) for record in records for call in record.calls):
        return None
    return error if error.kind in (*_NOT_THE_WORKS, "setup", "storage") else None


def _met_an_outage(call: Call) -> bool:
    if (error := call.result.error) is None:
        return False
    turn = call.turns[-1] if call.turns else None
    if error.kind == "runtime":  # as its CLI has reported, unlike a program that is gone
        return turn is not None and turn.exit_code is not None
    if call.runtime == "command" and call.patch:  # a program can claim anything by its exit code
        return False
    return error.kind in _OUTAGES and not (turn and turn.by_agent)


def _has_worked(call: Call) -> bool:
    if call.kind == "call":
        return any(turn.exit_code is not None or turn.status == "lost" for turn in call.turns)
    return call.status != "refused"
