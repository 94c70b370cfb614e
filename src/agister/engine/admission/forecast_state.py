"""Hold a run to the state in which its forecast was made."""

import json
from collections.abc import Mapping
from pathlib import Path

from agister.common.errors import RunError
from agister.common.files import digest, hex_of
from agister.engine.context import PendingRun

# The other fields of a request change neither what a step is sent, nor whether it is reused.
_ASKED = ("workflow", "params", "agents", "models", "reuse", "worktree", "sandbox", "guardrails")
STALE = (
    "the settings, the inputs or the worktree have changed since that forecast, so no step was run"
)


def checked_state(run: PendingRun, input_files: Mapping[Path, str]) -> str:
    """Return a digest of what the run starts from. Refuse it if its forecast had another."""
    request, workspace = run.request, run.workspace
    parts = (
        {name: getattr(request, name) for name in _ASKED},
        sorted((each.ref, each.digest) for each in run.recorder.record.definitions),
        {str(path): text for path, text in input_files.items()},
        (str(workspace.root), workspace.head, workspace.on_disk),
    )
    state = hex_of(digest(json.dumps(parts, sort_keys=True)))[:32]
    if request.forecast_state not in (None, state):
        raise RunError("reuse", STALE, "see a new forecast", field="forecast")
    return state
