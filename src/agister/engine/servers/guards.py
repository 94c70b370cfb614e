"""Refuse an MCP server that an agent, or the change under review, may have chosen."""

from collections.abc import Iterator

from agister.common.errors import Fix, RunError
from agister.engine.context import RunContext
from agister.engine.limits import Limits
from agister.plan.model import Plan
from agister.plan.servers.model import ROOT_VARIABLES, ResolvedServer, expanded
from agister.record.model import PlannedServer


def _servers(plan: Plan) -> Iterator[tuple[ResolvedServer, dict[str, str]]]:
    for binding in (binding for call in plan.calls() for binding in call.bindings):
        yield from ((server, binding.profile.agent.env) for server in binding.servers)


def planned_servers(plan: Plan | None) -> list[PlannedServer]:
    planned = (server.planned() for server, _ in (_servers(plan) if plan else ()))
    return list({(server.name, server.digest): server for server in planned}.values())


async def check_servers(run: RunContext, plan: Plan, limits: Limits) -> None:
    if not run.recorder.record.mcp or run.request.pull_request:  # which has a stricter check
        return
    if run.request.settings_from is not None:
        await run.workspace.in_thread(lambda: _require_committed_programs(run, plan))
    elif run.request.settings_dir is None:
        await run.workspace.in_thread(lambda: _require_same_as_earlier(run))


def _require_committed_programs(run: RunContext, plan: Plan) -> None:
    """Refuse a server whose script differs from that of the revision that the settings are from."""
    from agister.engine.settings_from import check_command

    repository, revision = run.workspace.repository, run.request.settings_from
    if repository is None or revision is None:
        return
    own = dict.fromkeys(ROOT_VARIABLES, str(repository.root))
    for server, declared in _servers(plan):
        filled = expanded(server.definition, run.programs.agent_env(declared) | own)
        if filled.command:
            subject, words = f"the MCP server {server.name}", (filled.command, *filled.args)
            check_command(subject, words, repository, revision, filled.cwd or ".")


def _require_same_as_earlier(run: RunContext) -> None:
    """Refuse to go on from a run with a server that the worktree has gained since that began."""
    request = run.request
    implementer = run.recorder.record.links.get("implementer")
    if not (name := request.resume or request.continue_run or (implementer and implementer.run)):
        return
    earlier = run.store.read(run.store.find(name, besides=run.recorder.run_id))
    known = {(server.name, server.digest) for server in earlier.mcp}
    for server in run.recorder.record.mcp:
        is_outside = server.source.startswith(("mcp/", "~", "/"))
        if is_outside or (server.name, server.digest) in known:
            continue
        cause = f"the MCP server {server.name} in {server.source} is not as run {earlier.run_id} "
        if server.source in earlier.result.files_changed:
            cause += "began with it, and that run changed the file"
            raise RunError("worktree", cause, "undo that change", "check it and start a new run")
        # A lost run lists no changes, and none lists an ignored file.
        if request.resume and not request.accept_changes:
            fix = Fix("pass {option} if it is meant", "allow_dirty")
            raise RunError(
                "worktree", f"{cause}began with it", "undo that", fix, field="allow_dirty"
            )
