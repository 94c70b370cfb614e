"""The former way to run an exec."""

from collections.abc import Collection
from pathlib import Path

from agister.engine.exec.admit import ExecAdmission
from agister.engine.exec.command import ExecCommand
from agister.engine.runner import Runner
from agister.operations.request import exec_request
from agister.record.journal import Observer
from agister.record.request import Request

__all__ = ["ExecRunner", "exec_request"]


def ExecRunner(
    order: ExecCommand,
    request: Request,
    home: Path,
    observer: Observer | None,
    outputs: Collection[Path],
    targets: tuple[int, int],
) -> Runner:
    return Runner(request, home, observer, outputs, admission=ExecAdmission(order, targets))
