"""Generate the workflow of a fix: one call of the `revise` process, held to the implementer's."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs, to_builtins

from agister.common.errors import AgisterError
from agister.common.secrets.redactor import is_secret_name
from agister.engine.project import project_for
from agister.engine.replay.request import original_request
from agister.operations.fix.implementer import Implementer
from agister.plan.model import CallStep
from agister.plan.resolver import Resolver
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.process import Process, Verification

WORKFLOW = "fix"
PROCESS = "revise"  # and the name of its step
# Sent with every fix, so that it also reaches an agent through an older copy of the prompt.
_SINCE = (
    "The worktree may have changed since the review, and since your last turn: a person may have "
    "edited files or made commits. Those changes are meant. Read a file again before you edit it, "
    "keep what they did, and never restore a file from memory or from git. If a finding no longer "
    "holds, say so. `brief` says what the change is for, whoever first wrote the code."
)


def planned_step(implementer: Implementer, home: Path) -> CallStep | None:
    """Return the implementer's step as the settings now have it, if they still do."""
    with suppress(AgisterError):
        request, call = original_request(implementer.run), implementer.call
        settings = project_for(request, home).settings
        resolver = Resolver(settings, request.agents, models=request.models)
        plan, _ = resolver.workflow(request.workflow)
        node = call.step.rpartition("/")[2]
        for step in plan.calls() if plan else ():
            process = None if step.work.is_ask else step.work.name
            if step.writes and (step.node, process) == (node, call.process):
                return step
    return None


def fix_documents(
    settings: Settings, agent: str, step: CallStep | None
) -> tuple[dict[str, str], list[str]]:
    """Return the generated settings by path, and warnings."""
    values = {name: {"source": "param"} for name in ("brief", "since_the_review")}
    params = {"brief": {"default": ""}, "since_the_review": {"default": _SINCE}}
    partial: dict[str, Any] = {"input": {"params": params, "values": values}}
    warnings = []
    document = settings.get(Ref("process", PROCESS))
    if document and not document.problems:  # the run says what is broken
        revise: Process = document.value
        if step:
            partial |= _limits_of(step.work.process, revise)
        verify = partial.get("verify", revise.verify)
        if isinstance(verify, str) and not settings.get(Ref("verify", verify.partition(":")[2])):
            partial["verify"] = None
            warnings.append(f"the fix is not verified, as this repository has no {verify}")
    call = {"node": PROCESS, "uses": f"process:{PROCESS}", "agent": agent}
    if step and step.binding.profile.name == agent:
        call |= step.binding.profile.replaced  # the model and effort that its step or run chose
    files = {f"workflows/{WORKFLOW}.yaml": {"call": call}, f"processes/{PROCESS}.yaml": partial}
    return {path: json.dumps(file, ensure_ascii=False) for path, file in files.items()}, warnings


def _limits_of(own: Process, revise: Process) -> dict[str, Any]:
    """Give the fix the implementer's permissions and check, so that it can do no more than that."""
    hooks = structs.replace(
        own.tools.hooks,
        before=_both(own.tools.hooks.before, revise.tools.hooks.before),
        after=_both(own.tools.hooks.after, revise.tools.hooks.after),
    )
    tools = structs.replace(own.tools, ask=_both(own.tools.ask, revise.tools.ask), hooks=hooks)
    verify = own.verify
    if isinstance(verify, Verification):
        verify = structs.replace(verify, env=_plain(verify.env))
    fields = {
        "tools": tools,
        "isolation": {"deny": _both(own.isolation.deny, revise.isolation.deny)},
        "mcp": own.mcp,
        "env": _plain(own.env),
        "sandbox": own.sandbox,
        "verify": verify,
        "guards": own.guards,
    }
    bound = {"max_guard_repairs": own.max_guard_repairs} if own.guards else {}
    return {name: to_builtins(value) for name, value in fields.items() if value} | bound


def _both(first: list[str], second: list[str]) -> list[str]:
    return list(dict.fromkeys((*first, *second)))


def _plain(env: Mapping[str, str]) -> dict[str, str]:
    """Leave out what needs the implementer's params, and secrets, since a request is stored."""
    return {k: v for k, v in env.items() if "${" not in v and not is_secret_name(k)}
