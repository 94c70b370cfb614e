"""The request of `agister exec`."""

from typing import Any

from agister.common.errors import AgisterError, Fix
from agister.common.files import require_directory
from agister.common.size_limits import MAX_SUBJECT, require_within
from agister.common.text import is_blank
from agister.engine.exec import command
from agister.engine.exec.env_redactor import EnvRedactor
from agister.operations.request import make_request
from agister.plan.documents.exec import ExecDefaults
from agister.record.request import Request


def exec_request(to_run: command.ExecCommand, **options: Any) -> Request:
    """Make the request, with the values of the command's variables redacted."""
    require_directory(to_run.directory)
    _check_labels(to_run)
    request = make_request(command.NAME, {}, **options)
    redact = EnvRedactor(to_run.env).redactor.redact_known
    request.exec = to_run.as_kept(ExecDefaults())  # admission adds what the settings give
    request.label = request.label and redact(request.label)
    request.tags = [redact(tag) for tag in request.tags]
    request.metadata = {name: redact(value) for name, value in request.metadata.items()}
    return request


def _check_labels(to_run: command.ExecCommand) -> None:
    labels = {
        "provider": [] if to_run.provider is None else [to_run.provider],
        "model": [] if to_run.model is None else [to_run.model],
        "protocol_adapter": to_run.protocol_adapters,
        "capability": to_run.capabilities,
    }
    for option, values in labels.items():
        what = f"the {option.replace('_', ' ')}"
        for value in values:
            require_within(what, value, MAX_SUBJECT, field=option)
            if is_blank(value):  # as from an unset variable
                fixes = "name one", Fix("leave out {option}", option)
                raise AgisterError(f"{what} is empty", *fixes, field=option)
