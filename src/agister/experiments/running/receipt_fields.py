"""What an attempt's receipt says of its runs."""

from typing import Any

from agister.experiments.model import Slot
from agister.experiments.running.as_if_alone import cost_alone, seconds_alone, shared_calls
from agister.experiments.running.stored import StoredAttempt
from agister.record.run_folder import RunFolder


def receipt_fields(slot: Slot, attempt: StoredAttempt, runs: list[RunFolder]) -> dict[str, Any]:
    task, variant = slot.task, slot.variant
    exported = attempt.exported()
    command = {
        "workflow": variant.workflow,
        "command": variant.command,
        "text": task.text,
        "params": task.params | variant.params,
        "agents": variant.agents,
        "models": variant.models,
        "timeout": variant.timeout,
        "max_cost_usd": variant.max_cost_usd,
        "sandbox": bool(runs) and runs[-1].record.request.sandbox,
    }
    calls = (call for run in runs for call in run.record.calls)
    return {
        "runs": [run.record.run_id for run in exported],
        "command": {name: value for name, value in command.items() if value},
        "status": runs[-1].record.status if runs else None,
        "spent": attempt.spent,
        "cost": cost_alone(attempt, runs),
        "seconds": seconds_alone(exported, attempt.run_ids),
        "shared_calls": len(shared_calls(runs, attempt.run_ids)),
        "within_reach": attempt.intent.within_reach,
        "versions": {call.runtime: call.runtime_version for call in calls if call.runtime_version},
    }
