"""The request of an attempt, which reads its settings from the bundle alone."""

import json
import os
import re
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from agister.common.errors import AgisterError
from agister.common.files import file_digest, write_atomically
from agister.common.jsonvalues import as_text
from agister.common.locks import locked_file
from agister.common.text import listing
from agister.experiments.bundle import Bundle
from agister.experiments.model import Files, FrozenTask, Slot
from agister.experiments.prepare.scripts import changed_pins
from agister.record.request import Request
from agister.settings.frozen import WORKTREE

COMMAND_WORKFLOW = "experiment_command"
_MAX_VARIABLE = 32 * 1024  # bytes; a longer value reaches a command only on stdin


def frozen_request(bundle: Bundle, slot: Slot, checkout: Path) -> Request:
    """Make a slot's request, and put its variant's scripts in the checkout, if that exists."""
    task, variant = slot.task, slot.variant
    if changed := changed_pins(task.pinned | variant.pinned):
        cause = f"{listing(changed)} changed since the experiment was prepared"
        raise AgisterError(cause, "undo that", "prepare it again", category="conflict")
    if (checkout / ".git").is_dir():
        _place_scripts(bundle, variant.settings, checkout)
    params = task.params | variant.params | task.text
    documents = {"goals.yaml": json.dumps(_fork_setup(task))}
    if variant.command is not None:
        workflow = _command_workflow(variant.command, params, variant.timeout)
        documents[f"workflows/{COMMAND_WORKFLOW}.yaml"] = json.dumps(workflow, ensure_ascii=False)
    return Request(
        workflow=variant.workflow or COMMAND_WORKFLOW,
        params=params,
        text_params=list(task.text),
        cwd=str(checkout),
        timeout=variant.timeout,
        max_cost_usd=variant.max_cost_usd,
        agents=dict(variant.agents),
        models=dict(variant.models),
        documents=documents,
        frozen_settings=str(settings_folder(bundle, variant.settings)),
        confined=True,
    )


def _fork_setup(task: FrozenTask) -> dict[str, Any]:
    """Give the attempt's own forks, such as a `best_of`'s, the set-up of its checkout."""
    sandbox = to_builtins(task.setup_sandbox)
    return {"setup": task.setup, "setup_timeout": task.setup_timeout, "setup_sandbox": sandbox}


def _command_workflow(command: str, params: dict[str, Any], timeout: float | None) -> Any:
    env = {
        "AGISTER_PARAM_" + re.sub(r"\W", "_", name, flags=re.ASCII).upper(): f"${{param[{name!r}]}}"
        for name, value in params.items()
        if "\0" not in (text := as_text(value)) and len(text.encode()) <= _MAX_VARIABLE
    }
    step = {"node": "command", "run": command, "access": "read-write", "timeout": timeout}
    return {
        "input": {"params": {name: {} for name in params}},
        "steps": [step | {"env": env, "stdin": "${param}"}],
    }


def settings_folder(bundle: Bundle, files: Files) -> Path:
    """Lay frozen settings out as files, and mend a copy that differs from its blobs."""
    folder = bundle.settings_copy(files)
    folder.mkdir(parents=True, exist_ok=True)
    with locked_file(folder.with_suffix(".lock")):
        for path in folder.rglob("*"):
            if not path.is_dir() and str(path.relative_to(folder)) not in files:
                path.unlink()
        _write(bundle, files, folder)
    return folder


def _place_scripts(bundle: Bundle, settings: Files, checkout: Path) -> None:
    prefix = f"{WORKTREE}/"
    files = {p.removeprefix(prefix): file for p, file in settings.items() if p.startswith(prefix)}
    if not files:
        return
    _write(bundle, files, checkout)
    exclude = checkout / ".git" / "info" / "exclude"
    exclude.parent.mkdir(exist_ok=True)
    had = exclude.read_bytes().splitlines() if exclude.exists() else []
    added = (b"/" + re.sub(rb"([\\*?\[ ])", rb"\\\1", os.fsencode(path)) for path in files)
    write_atomically(exclude, b"\n".join(dict.fromkeys([*had, *added])) + b"\n")


def _write(bundle: Bundle, files: Files, folder: Path) -> None:
    for name, file in files.items():
        path = folder / name
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise AgisterError(f"{path} would be written through a link", category="conflict")
        if path.is_file() and not path.is_symlink() and file_digest(path) == file.digest:
            continue
        data = bundle.read_blob(file.digest)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data, mode=0o755 if file.kind == "executable" else 0o644)
