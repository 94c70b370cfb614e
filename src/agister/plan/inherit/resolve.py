"""Work out an agent's `inherit`. MCP servers have a resolver of their own.

Nothing is read again later, so no step can plant a hook or a rule for the next one.
"""

import os

from agister.common.text import listing, one_line
from agister.plan.cursor import Cursor
from agister.plan.inherit.items import TeamItem, find_items
from agister.plan.inherit.model import Inherited, InheritedRule, OfferedSkill
from agister.runtimes.coerce import as_str
from agister.runtimes.config.hooks import merged
from agister.runtimes.inherit.front_matter import split_front_matter
from agister.runtimes.protocol import Capabilities
from agister.settings.formats.agent import Agent
from agister.settings.problems import Problem, UnreadableSettings
from agister.settings.skills.folder import TEXT, read_folder

_MAX_DESCRIPTION = 1024


def resolve_inherited(top: Cursor, able: Capabilities) -> Inherited:
    agent: Agent = top.document.value
    here, inherited = top.at("inherit"), Inherited()
    parts = [part for part in agent.inherit if part != "mcp"]
    if not parts:
        return inherited
    possible = {s.part for s in able.team_sources(os.environ)} if able.team_sources else set()
    if lacking := [part for part in parts if part not in possible]:
        fix = "remove that from the list, or use an agent on claude-code or codex"
        here.refuse(f"{agent.runtime} cannot inherit {listing(lacking)}", fix)
    hooks = []
    for item in find_items(able, top.resolver.settings.team, agent.env, parts):
        if item.problem:
            message = f"cannot inherit {item.source.part} from {item.place} ({item.problem})"
            here.refuse(message, "mend that file, or remove that part from the list")
        elif item.source.part == "skills":
            _add_skill(here, inherited, item)
        elif item.source.part == "rules":
            inherited.rules.append(InheritedRule(item.name, item.value, item.source.loads_itself))
        elif item.source.part == "subagents":
            inherited.subagents[item.value["name"]] = item.value["definition"]
            if dropped := item.value["dropped"]:
                without = f"runs without its {listing(dropped)}, within this plan"
                inherited.warnings.append(f"the subagent {item.value['name']} {without}")
        else:
            hooks.append(item)
    _add_hooks(inherited, hooks, is_commit=top.resolver.settings.team.is_commit)
    for warning in inherited.warnings:
        here.warn(warning, "")
    return inherited


def _add_skill(here: Cursor, inherited: Inherited, item: TeamItem) -> None:
    """Offer a skill. One that cannot be read is left out, as the call may have no use for it."""
    skipped: list[Problem] = []
    try:
        folder = read_folder(item.place, item.bounds, skipped)
    except UnreadableSettings as error:
        inherited.warnings.append(f"the skill {item.name} is left out: it {error.problem.message}")
        return
    here.resolution.warnings += skipped
    fields, body = split_front_matter(folder.files[TEXT].data.decode(errors="replace"))
    if as_str(fields.get("disable-model-invocation")).lower() == "true":
        inherited.skills.pop(folder.name, None)
        return  # its author keeps it for a person to start
    description = as_str(fields.get("description")) or body.strip().partition("\n\n")[0]
    inherited.skills[folder.name] = OfferedSkill(folder, one_line(description, _MAX_DESCRIPTION))


def _add_hooks(inherited: Inherited, items: list[TeamItem], *, is_commit: bool) -> None:
    if any(item.value.get("disableAllHooks") is True for item in items):
        return
    # Even the commit's own hooks run the worktree's scripts, which the change may have edited.
    if is_commit and (project := [item.name for item in items if item.bounds]):
        why = "settings come from a commit, and they could run the change's code"
        inherited.warnings.append(f"the hooks of {listing(project)} are left out: {why}")
        items = [item for item in items if not item.bounds]
    inherited.hooks = merged(*(item.value for item in items))
    if inherited.hooks:
        can = "run commands that the plan does not hold, and may allow a call that it would deny"
        inherited.warnings.append(f"the inherited hooks ({', '.join(inherited.hooks)}) {can}")
