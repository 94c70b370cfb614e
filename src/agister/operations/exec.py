"""The request of `agister exec`."""

from typing import Any

from agister.common.files import require_directory
from agister.engine.exec import command
from agister.engine.exec.env_redactor import EnvRedactor
from agister.operations.request import make_request
from agister.record.request import Request


def exec_request(to_run: command.ExecCommand, **options: Any) -> Request:
    """Make the request, with the values of the command's variables redacted."""
    require_directory(to_run.directory)
    request, env_redactor = make_request(command.NAME, {}, **options), EnvRedactor(to_run.env)
    redact = env_redactor.redactor.redact_known
    request.exec = to_run.as_kept(env_redactor)
    request.label = request.label and redact(request.label)
    request.tags = [redact(tag) for tag in request.tags]
    request.metadata = {name: redact(value) for name, value in request.metadata.items()}
    return request
