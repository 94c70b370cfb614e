"""Resolve a process into its Work."""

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


def resolve_process(trace: Resolution, service: Service) -> ResolvedProcess | None:
    """The Work is for showing only, unless the trace has no findings."""
    document = trace.take(trace.ref)
    if document and document.base:
        trace.take(document.base.ref)
    if document is None or document.value is None:
        return None
    process: Process = document.value
    texts = {"prompt": trace.named("prompt", process.prompt, document, ("prompt",))}
    for index, name in enumerate(process.guidance):
        texts[f"guidance.{name}"] = trace.named("prompt", name, document, ("guidance", index))
    return work_of(trace, document, service, texts, scope_of(document, process.input))


def work_of(
    trace: Resolution, document: Document, service: Service, texts: dict[str, str], scope: Scope
) -> ResolvedProcess:
    """`scope` is what the process's expressions may read."""
    process: Process = document.value
    work = ResolvedProcess(
        name=trace.ref.name,
        is_ask=not texts,
        process=process,
        document=document,
        texts=texts,
        skills=resolve_skills(trace, document),
        forms=check_values(trace, document, process.input),
        schema=_schema(trace, document),
        verification=_verification(trace, document, service, scope),
        timeout=process.timeout or min(DEFAULT_TIMEOUT, service.max_timeout),
    )
    check_env(trace, document, process.env, ("env",))
    trace.check_template(process.env, scope, document, ("env",))
    _check_workspace(trace, work)
    _check_permissions(trace, document, service)
    _check_limits(trace, work, service)
    return work


def resolve_skills(trace: Resolution, document: Document) -> dict[str, str]:
    names = enumerate(document.value.skills)
    return {name: trace.named("skill", name, document, ("skills", i)) for i, name in names}


def check_env(trace: Resolution, document: Document, env: dict[str, str], path: Path) -> None:
    for name in env:
        if not name or "=" in name or "\0" in name:
            trace.refuse(
                document.problem((*path, name), "cannot name a variable", "write NAME: value")
            )


def check_ceiling(
    trace: Resolution, document: Document, path: Path, timeout: float | None, service: Service
) -> None:
    if timeout and timeout > service.max_timeout:
        said = f"is over the service's max_timeout of {show_duration(service.max_timeout)}"
        trace.refuse(document.problem(path, said, "shorten it, or raise that in service.toml"))


def _schema(trace: Resolution, document: Document) -> Any:
    output = document.value.output
    if output.schema is None:
        return {} if output.format == "json" else None
    if output.format == "text":
        said, fix = "is of no use with text output", "set output.format: json"
        trace.refuse(document.problem(("output", "schema"), said, fix))
    return trace.named("schema", output.schema, document, ("output", "schema"))


def _verification(
    trace: Resolution, document: Document, service: Service, scope: Scope
) -> Verification | None:
    process: Process = document.value
    verification, owner = process.verify, document
    path: Path = ("verify",)
    if isinstance(verification, str):
        if not (found := verify_document(trace, document, verification)):
            return None
        verification, owner, path = found.value, found, ()
    if not isinstance(verification, Verification):
        return None
    check_verification(trace, owner, path, verification, service)
    trace.check_template(verification.env, scope, owner, (*path, "env"))
    return verification


def verify_document(trace: Resolution, process: Document, named: str) -> Document | None:
    if not named.startswith("verify:"):
        fix = "write verify:<name>, or give the command as verify.command"
        trace.refuse(process.problem(("verify",), f"{named!r} names no verify document", fix))
        return None
    ref = Ref("verify", named.removeprefix("verify:"))
    if found := trace.take(ref):
        return found
    places = [str(layer.folder / ref.file_name) for layer in trace.settings.layers[1:]]
    own = f"{FOLDER}/{ref.file_name}"
    if len(places) == 1:  # only home is a layer here
        places.append(f"a repository's {own}")
    fix = f"write {own} with the command that tests this repository"
    if ref.name == "repo":
        fix = f"run `{agister_command_here('init', '--repo')}` in the repository to write {own}"
    said = f"{ref.file_name} is missing (looked for {' and '.join(places)})"
    trace.refuse(process.problem(("verify",), said, fix), kind="missing")
    return None


def check_verification(
    trace: Resolution, owner: Document, path: Path, verification: Verification, service: Service
) -> None:
    def refuse(field: str, message: str, fix: str) -> None:
        trace.refuse(owner.problem((*path, field), message, fix))

    if not verification.command.strip():
        refuse("command", "is empty", "give the shell command that tests the work")
    if any(f"${{{root}." in verification.command for root in ("param", "value", "steps")):
        fix = 'pass the value by env, as in env: {TARGET: "${param.target}"}, and use "$TARGET"'
        refuse("command", "is never interpolated", fix)
    if verification.max_attempts > service.max_verify_attempts:
        said = f"is over the service's max_verify_attempts of {service.max_verify_attempts}"
        refuse("max_attempts", said, "lower it, or raise that in service.toml")
    if any(
        not pattern.strip("/") or ".." in pattern.split("/") for pattern in verification.protect
    ):
        refuse(
            "protect",
            "has a pattern that names nothing in the worktree",
            "write paths from its root",
        )
    check_ceiling(trace, owner, (*path, "timeout"), verification.timeout, service)
    check_env(trace, owner, verification.env, (*path, "env"))


def _check_workspace(trace: Resolution, work: ResolvedProcess) -> None:
    workspace, values = work.process.workspace, work.process.input.values
    revisions = [name for name, v in values.items() if isinstance(v, FromRevision | FromParam)]
    known = workspace.revision in revisions or work.document.why_lost("input", "values")
    if workspace.revision is not None and not known:
        fix = suggest(
            workspace.revision, revisions, "add one with source: git.revision to input.values"
        )
        said = f"{workspace.revision!r} is not a value that holds a revision"
        trace.refuse(work.document.problem(("workspace", "revision"), said, fix))
    if workspace.clean is False and work.process.verify:
        said = "cannot be false in a process with a verification"
        fix = "remove it, and pass --allow-dirty to start from uncommitted work"
        trace.refuse(work.document.problem(("workspace", "clean"), said, fix))
    for name in values.keys() & work.texts.keys():
        said = "has the name of the input that holds the process's own text"
        trace.refuse(work.document.problem(("input", "values", name), said, "rename the value"))


def check_permission_names(
    trace: Resolution, document: Document, path: Path, names: list[str], service: Service
) -> None:
    for index, name in enumerate(names):
        if name not in service.permissions:
            fix = suggest(name, service.permissions)
            trace.refuse(document.problem((*path, index), f"{name!r} is not a permission", fix))


def _check_permissions(trace: Resolution, document: Document, service: Service) -> None:
    process: Process = document.value
    check_permission_names(trace, document, ("tools", "require"), process.tools.require, service)
    check_permission_names(trace, document, ("tools", "allow"), process.tools.allow, service)
    check_permission_names(trace, document, ("isolation", "deny"), process.isolation.deny, service)
    banned = forbidden(process, service)
    access: Path = ("access",) if document.within else ("workspace", "access")
    for name in sorted(required(process) - {*process.tools.require, *service.permissions}):
        said, fix = (
            f"needs {name}, which is not a permission",
            "add it to the service's permissions",
        )
        trace.refuse(document.problem(access, said, fix))
    for name in sorted(required(process) & banned.keys()):
        read_only = name in service.writing and process.workspace.access == "read-only"
        if read_only and document.why_lost(*access):
            continue
        fix = f"set {dotted(access)}: read-write" if read_only else "drop one of the two"
        path = ("tools", "require") if name in process.tools.require else access
        trace.refuse(document.problem(path, f"requires {name}, which {banned[name]}", fix))


def _check_limits(trace: Resolution, work: ResolvedProcess, service: Service) -> None:
    process, document = work.process, work.document
    check_ceiling(trace, document, ("timeout",), process.timeout, service)
    if process.retry.max_attempts > service.max_attempts:
        said = f"is over the service's max_attempts of {service.max_attempts}"
        trace.refuse(document.problem(("retry", "max_attempts"), said, "lower it"))
    if process.session == "resumable" or document.why_lost("session"):
        return
    fix = "set session: resumable in the process"
    if work.verification and work.verification.max_attempts > 1:
        trace.refuse(
            document.problem(
                ("verify",), "repairs in the same session, so it must be resumable", fix
            )
        )
    if process.stale.recover.max_resumes:
        path = ("stale", "recover", "max_resumes")
        trace.refuse(document.problem(path, "resumes the session, so it must be resumable", fix))
