"""Resolve a process, and check a verification."""

import re
from typing import Any

from agister.common.advice import agister_command_here
from agister.common.durations import show_duration
from agister.common.text import suggest
from agister.plan.documents.values import check_values, scope_of
from agister.plan.expressions.typecheck import Scope
from agister.plan.model import DEFAULT_TIMEOUT, ResolvedProcess
from agister.plan.permissions import forbidden, required
from agister.plan.resolution import Resolution
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.inputs import FromParam, FromRevision
from agister.settings.formats.process import Process, Verification
from agister.settings.formats.service import Service
from agister.settings.layers import FOLDER
from agister.settings.parse.nodes import Path, dotted

INTERPOLATION = re.compile(
    r"\$\{\s*(?:(?:param|value|steps|loop|item)\.|(?:param|value|steps)\[[\"'])"
)


def resolve_process(resolution: Resolution, service: Service) -> ResolvedProcess | None:
    """Resolve a process document. If there are findings, the result can be shown but not run."""
    document = resolution.load(resolution.ref)
    if document and document.base:
        resolution.load(document.base.ref)
    if document is None or document.value is None:
        return None
    process: Process = document.value
    texts = {"prompt": resolution.named("prompt", process.prompt, document, ("prompt",))}
    for index, name in enumerate(process.guidance):
        texts[f"guidance.{name}"] = resolution.named("prompt", name, document, ("guidance", index))
    return complete_process(resolution, document, service, texts, scope_of(document, process.input))


def complete_process(
    resolution: Resolution,
    document: Document,
    service: Service,
    texts: dict[str, str],
    scope: Scope,
) -> ResolvedProcess:
    """Load what a process names, and check it. `scope` is what its expressions may read."""
    process: Process = document.value
    resolved = ResolvedProcess(
        name=resolution.ref.name,
        is_ask=not texts,
        process=process,
        document=document,
        texts=texts,
        skills=resolve_skills(resolution, document),
        forms=check_values(resolution, document, process.input),
        schema=_schema(resolution, document),
        verification=_verification(resolution, document, service, scope),
        timeout=process.timeout or min(DEFAULT_TIMEOUT, service.max_timeout),
    )
    check_env(resolution, document, process.env, ("env",))
    resolution.check_template(process.env, scope, document, ("env",))
    _check_workspace(resolution, resolved)
    _check_permissions(resolution, document, service)
    _check_limits(resolution, resolved, service)
    return resolved


def resolve_skills(resolution: Resolution, document: Document) -> dict[str, str]:
    names = enumerate(document.value.skills)
    return {name: resolution.named("skill", name, document, ("skills", i)) for i, name in names}


def check_env(resolution: Resolution, document: Document, env: dict[str, str], path: Path) -> None:
    for name in env:
        if not name or "=" in name or "\0" in name:
            resolution.refuse_at(
                document, (*path, name), "cannot name a variable", "write NAME: value"
            )


def check_ceiling(
    resolution: Resolution, document: Document, path: Path, timeout: float | None, service: Service
) -> None:
    if timeout and timeout > service.max_timeout:
        message = f"is over the service's max_timeout of {show_duration(service.max_timeout)}"
        resolution.refuse_at(document, path, message, "shorten it, or raise that in service.toml")


def _schema(resolution: Resolution, document: Document) -> Any:
    output = document.value.output
    if output.schema is None:
        return {} if output.format == "json" else None
    if output.format == "text":
        message, fix = "is of no use with text output", "set output.format: json"
        resolution.refuse_at(document, ("output", "schema"), message, fix)
    return resolution.named("schema", output.schema, document, ("output", "schema"))


def _verification(
    resolution: Resolution, document: Document, service: Service, scope: Scope
) -> Verification | None:
    process: Process = document.value
    verification, owner = process.verify, document
    path: Path = ("verify",)
    if isinstance(verification, str):
        if not (shared := verify_document(resolution, document, verification)):
            return None
        verification, owner, path = shared.value, shared, ()
    if not isinstance(verification, Verification):
        return None
    check_verification(resolution, owner, path, verification, service)
    resolution.check_template(verification.env, scope, owner, (*path, "env"))
    return verification


def verify_document(resolution: Resolution, process: Document, named: str) -> Document | None:
    if not named.startswith("verify:"):
        fix = "write verify:<name>, or give the command as verify.command"
        resolution.refuse_at(process, ("verify",), f"{named!r} names no verify document", fix)
        return None
    ref = Ref("verify", named.removeprefix("verify:"))
    if shared := resolution.load(ref):
        return shared
    places = [str(layer.folder / ref.file_name) for layer in resolution.settings.layers[1:]]
    own = f"{FOLDER}/{ref.file_name}"
    if len(places) == 1:  # there is no repository layer here
        places.append(f"a repository's {own}")
    fix = f"write {own} with the command that tests this repository"
    if ref.name == "repo":
        fix = f"run `{agister_command_here('init', '--repo')}` in the repository to write {own}"
    message = f"{ref.file_name} is missing (looked for {' and '.join(places)})"
    resolution.refuse(process.problem(("verify",), message, fix), kind="missing")
    return None


def check_verification(
    resolution: Resolution,
    owner: Document,
    path: Path,
    verification: Verification,
    service: Service,
) -> None:
    def refuse(field: str, message: str, fix: str) -> None:
        resolution.refuse_at(owner, (*path, field), message, fix)

    if not verification.command.strip():
        refuse("command", "is empty", "give the shell command that tests the work")
    if any(f"${{{root}." in verification.command for root in ("param", "value", "steps")):
        fix = 'pass the value by env, as in env: {TARGET: "${param.target}"}, and use "$TARGET"'
        refuse("command", "is never interpolated", fix)
    if verification.max_attempts > service.max_verify_attempts:
        message = f"is over the service's max_verify_attempts of {service.max_verify_attempts}"
        refuse("max_attempts", message, "lower it, or raise that in service.toml")
    if any(not glob.strip("/") or ".." in glob.split("/") for glob in verification.protect):
        message = "has a pattern that names nothing in the worktree"
        refuse("protect", message, "write paths from its root")
    check_ceiling(resolution, owner, (*path, "timeout"), verification.timeout, service)
    check_env(resolution, owner, verification.env, (*path, "env"))


def _check_workspace(resolution: Resolution, resolved: ResolvedProcess) -> None:
    workspace, values = resolved.process.workspace, resolved.process.input.values
    revisions = [name for name, v in values.items() if isinstance(v, FromRevision | FromParam)]
    known = workspace.revision in revisions or resolved.document.why_lost("input", "values")
    if workspace.revision is not None and not known:
        fix = suggest(
            workspace.revision, revisions, "add one with source: git.revision to input.values"
        )
        message = f"{workspace.revision!r} is not a value that holds a revision"
        resolution.refuse_at(resolved.document, ("workspace", "revision"), message, fix)
    if workspace.clean is False and resolved.process.verify:
        message = "cannot be false in a process with a verification"
        fix = "remove it, and pass --allow-dirty to start from uncommitted work"
        resolution.refuse_at(resolved.document, ("workspace", "clean"), message, fix)
    for name in values.keys() & resolved.texts.keys():
        message = "has the name of the input that holds the process's own text"
        resolution.refuse_at(
            resolved.document, ("input", "values", name), message, "rename the value"
        )


def check_permission_names(
    resolution: Resolution, document: Document, path: Path, names: list[str], service: Service
) -> None:
    for index, name in enumerate(names):
        if name not in service.permissions:
            fix = suggest(name, service.permissions)
            resolution.refuse_at(document, (*path, index), f"{name!r} is not a permission", fix)


def _check_permissions(resolution: Resolution, document: Document, service: Service) -> None:
    process: Process = document.value
    check_permission_names(
        resolution, document, ("tools", "require"), process.tools.require, service
    )
    check_permission_names(resolution, document, ("tools", "allow"), process.tools.allow, service)
    check_permission_names(
        resolution, document, ("isolation", "deny"), process.isolation.deny, service
    )
    banned = forbidden(process, service)
    access: Path = ("access",) if document.within else ("workspace", "access")
    for name in sorted(required(process) - {*process.tools.require, *service.permissions}):
        message = f"needs {name}, which is not a permission"
        resolution.refuse_at(document, access, message, "add it to the service's permissions")
    for name in sorted(required(process) & banned.keys()):
        read_only = name in service.writing and process.workspace.access == "read-only"
        if read_only and document.why_lost(*access):
            continue
        fix = f"set {dotted(access)}: read-write" if read_only else "drop one of the two"
        path = ("tools", "require") if name in process.tools.require else access
        resolution.refuse_at(document, path, f"requires {name}, which {banned[name]}", fix)


def _check_limits(resolution: Resolution, resolved: ResolvedProcess, service: Service) -> None:
    process, document = resolved.process, resolved.document
    check_ceiling(resolution, document, ("timeout",), process.timeout, service)
    if process.retry.max_attempts > service.max_attempts:
        message = f"is over the service's max_attempts of {service.max_attempts}"
        resolution.refuse_at(document, ("retry", "max_attempts"), message, "lower it")
    if process.session == "resumable" or document.why_lost("session"):
        return
    fix = "set session: resumable in the process"
    if resolved.verification and resolved.verification.max_attempts > 1:
        message = "repairs in the same session, so it must be resumable"
        resolution.refuse_at(document, ("verify",), message, fix)
    if process.stale.recover.max_resumes:
        path = ("stale", "recover", "max_resumes")
        resolution.refuse_at(document, path, "resumes the session, so it must be resumable", fix)
