"""Resolve a process, and check a verification."""

import re

from msgspec import structs

from agister.common.advice import agister_command_here
from agister.common.text import suggest
from agister.plan.cursor import Cursor
from agister.plan.documents.output import resolve_schema
from agister.plan.documents.process_guards import plan_guards
from agister.plan.documents.route import routing_for
from agister.plan.documents.values import check_values, scope_of
from agister.plan.resolution import Resolution
from agister.plan.resolved import DEFAULT_TIMEOUT, ResolvedProcess
from agister.plan.sandbox.check import check_sandbox, sandbox_at
from agister.plan.sandbox.rules import combined
from agister.plan.servers.definitions import named_servers
from agister.plan.tool_asking import check_asking
from agister.plan.tool_permissions import forbidden, required
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.inputs import FromParam, FromRevision
from agister.settings.formats.process import Process, Verification
from agister.settings.formats.sandbox import SandboxSettings
from agister.settings.layers import FOLDER
from agister.settings.parse.nodes import dotted

INTERPOLATION = re.compile(
    r"\$\{\s*(?:(?:param|value|steps|loop|item)\.|(?:param|value|steps)\[[\"'])"
)


def resolve_process(top: Cursor) -> ResolvedProcess:
    """Resolve a process document. If there are findings, the result can be shown but not run."""
    process: Process = top.document.value
    texts = {"prompt": top.at("prompt").load("prompt", process.prompt)}
    for index, name in enumerate(process.guidance):
        texts[f"guidance.{name}"] = top.at("guidance", index).load("prompt", name)
    return _resolve(top.seeing(**scope_of(top, process.input)), texts)


def embed_process(
    here: Cursor, ref: Ref, process: Process, *via: str
) -> tuple[ResolvedProcess, dict[Ref, Document]]:
    """Resolve a process that is made from a part of another document, such as an ask step.

    Also return the documents that it uses.
    """
    resolution = Resolution(here.resolver.settings, ref)
    part = structs.replace(here.document, ref=ref, value=process, within=here.path)
    top = Cursor(here.resolver, resolution, part, (), here.scope)
    prompt = process.prompt and top.load("prompt", process.prompt)
    resolved = _resolve(top, {} if ref.kind == "ask" else {"prompt": prompt})
    here.resolution.include(resolution, *via)
    return resolved, resolution.documents


def _resolve(top: Cursor, texts: dict[str, str]) -> ResolvedProcess:
    process: Process = top.document.value
    sandbox = sandbox_at(top.at("sandbox"), process.sandbox)
    verification = resolve_verification(top.at("verify"), process.verify, sandbox)
    resolved = ResolvedProcess(
        name=top.document.ref.name,
        is_ask=not texts,
        process=process,
        document=top.document,
        texts=texts,
        skills=load_skills(top),
        servers=named_servers(top.at("mcp"), process.mcp),
        forms=check_values(top, process.input),
        routing=routing_for(top.at("input", "values"), process.input.values),
        schema=resolve_schema(top.at("output", "schema"), process.output),
        verification=verification,
        guards=plan_guards(top, verification),
        sandbox=sandbox and _less_forbidden(sandbox, process, top),
        timeout=process.timeout or min(DEFAULT_TIMEOUT, top.service.max_timeout),
    )
    top.at("env").check_env(process.env)
    top.at("env").check_template(process.env)
    _check_workspace(top, resolved)
    _check_permissions(top, process)
    check_asking(top.at("tools"), process)
    _check_limits(top, resolved)
    return resolved


def _less_forbidden(sandbox: SandboxSettings, process: Process, top: Cursor) -> SandboxSettings:
    """Close again what the lists open, if the process may not have it."""
    banned = forbidden(process, top.service)

    def is_allowed(path: str) -> bool:
        return ("host.write" if path.startswith(("/", "~")) else "repository.write") not in banned

    domains = [] if "network" in banned else sandbox.domains
    return structs.replace(sandbox, domains=domains, write=[*filter(is_allowed, sandbox.write)])


def load_skills(top: Cursor) -> dict[str, str]:
    names = enumerate(top.document.value.skills)
    return {name: top.at("skills", index).load("skill", name) for index, name in names}


def resolve_verification(
    here: Cursor, verify: str | Verification | None, outer: SandboxSettings | None = None
) -> Verification | None:
    """Load and check a verification, and add the sandbox of the call that it belongs to."""
    check = _verification(here, verify)
    sandbox = check and combined(here.resolver.sandbox, outer, check.sandbox)
    return structs.replace(check, sandbox=sandbox) if check and sandbox else check


def _verification(here: Cursor, verify: str | Verification | None) -> Verification | None:
    if isinstance(verify, str):
        fix = "write verify:<name>, or give the command as verify.command"
        return load_verification(here, verify, fix)
    if verify:
        check_verification(here, verify)
        here.at("env").check_template(verify.env)
    return verify


def load_verification(here: Cursor, named: str, spelling_fix: str) -> Verification | None:
    """Load and check the verify document that a field names."""
    if not named.startswith("verify:"):
        here.refuse(f"{named!r} names no verify document", spelling_fix)
        return None
    ref = Ref("verify", named.removeprefix("verify:"))
    if shared := here.resolution.load(ref):
        return _verification(here.top_of(shared), shared.value)
    places = [str(layer.folder / ref.file_name) for layer in here.resolver.settings.layers[1:]]
    own = f"{FOLDER}/{ref.file_name}"
    if len(places) == 1:  # there is no repository layer here
        places.append(f"a repository's {own}")
    fix = f"write {own} with the command that tests this repository"
    if ref.name == "repo":
        fix = f"run `{agister_command_here('init', '--repo')}` in the repository to write {own}"
    message = f"{ref.file_name} is missing (looked for {' and '.join(places)})"
    here.refuse(message, fix, kind="missing")
    return None


def check_verification(here: Cursor, verification: Verification) -> None:
    if not verification.command.strip():
        here.at("command").refuse("is empty", "give the shell command that tests the work")
    _check_not_interpolated(here.at("command"), verification.command)
    here.at("command").check_shell(verification.command)
    if verification.max_attempts > here.service.max_verify_attempts:
        message = f"is over the service's max_verify_attempts of {here.service.max_verify_attempts}"
        here.at("max_attempts").refuse(message, "lower it, or raise that in service.toml")
    if any(not glob.strip("/") or ".." in glob.split("/") for glob in verification.protect):
        message = "has a pattern that names nothing in the worktree"
        here.at("protect").refuse(message, "write paths from its root")
    if verification.quick and verification.max_attempts == 1 and not here.is_lost("max_attempts"):
        message = "is of no use with one attempt, as the last attempt gets only the full check"
        here.at("quick").warn(message, "raise max_attempts")
    here.at("timeout").check_timeout(verification.timeout)
    here.at("env").check_env(verification.env)
    check_sandbox(here.at("sandbox"), verification.sandbox)


def _check_not_interpolated(here: Cursor, command: str) -> None:
    """Refuse an expression in a verification's command, or warn of one that may be harmless.

    The shell fails on `${item.x}`. But after a quote, an escape, a comment or a here-document it
    may be another program's, such as JavaScript's, and commands that worked must keep working.
    """
    fix = 'pass the value by env, as in env: {TARGET: "${param.target}"}, and use "$TARGET"'
    unquoted = re.split(r"['\\#]|<<", command, maxsplit=1)[0]
    shell_fails = re.search(r"\$\{(item|loop)\.", unquoted)
    if shell_fails or re.search(r"\$\{(param|value|steps)\.", command):
        here.refuse("is never interpolated", fix)
    elif INTERPOLATION.search(command):
        here.warn("is never interpolated", fix)


def _check_workspace(top: Cursor, resolved: ResolvedProcess) -> None:
    workspace, values = resolved.process.workspace, resolved.process.input.values
    revisions = [name for name, v in values.items() if isinstance(v, FromRevision | FromParam)]
    known = workspace.revision in revisions or top.is_lost("input", "values")
    if workspace.revision is not None and not known:
        message = f"{workspace.revision!r} is not a value that holds a revision"
        add = "add one with source: git.revision to input.values"
        top.at("workspace", "revision").refuse(message, suggest(workspace.revision, revisions, add))
    if workspace.clean is False and resolved.process.verify:
        message = "cannot be false in a process with a verification"
        fix = "remove it; to start from uncommitted work, allow a dirty worktree for the run"
        top.at("workspace", "clean").refuse(message, fix)
    for name in values.keys() & resolved.texts.keys():
        message = "has the name of the input that holds the process's own text"
        top.at("input", "values", name).refuse(message, "rename the value")


def _check_permissions(top: Cursor, process: Process) -> None:
    top.at("tools", "require").check_permissions(process.tools.require)
    top.at("tools", "allow").check_permissions(process.tools.allow)
    top.at("isolation", "deny").check_permissions(process.isolation.deny)
    banned = forbidden(process, top.service)
    access = top.at("access") if top.document.within else top.at("workspace", "access")
    for name in sorted(required(process) - {*process.tools.require, *top.service.permissions}):
        message = f"needs {name}, which is not a permission"
        access.refuse(message, "add it to the service's permissions")
    for name in sorted(required(process) & banned.keys()):
        read_only = name in top.service.writing and process.workspace.access == "read-only"
        if read_only and access.is_lost():
            continue
        fix = f"set {dotted(access.path)}: read-write" if read_only else "drop one of the two"
        here = top.at("tools", "require") if name in process.tools.require else access
        here.refuse(f"requires {name}, which {banned[name]}", fix)


def _check_limits(top: Cursor, resolved: ResolvedProcess) -> None:
    process = resolved.process
    top.at("timeout").check_timeout(process.timeout)
    if process.retry.max_attempts > top.service.max_attempts:
        message = f"is over the service's max_attempts of {top.service.max_attempts}"
        top.at("retry", "max_attempts").refuse(message, "lower it")
    if process.session == "resumable" or top.is_lost("session"):
        return
    fix = "set session: resumable in the process"
    if resolved.verification and resolved.verification.max_attempts > 1:
        top.at("verify").refuse("repairs in the same session, so it must be resumable", fix)
    if process.stale.recover.max_resumes:
        message = "resumes the session, so it must be resumable"
        top.at("stale", "recover", "max_resumes").refuse(message, fix)
