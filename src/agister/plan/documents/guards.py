"""Check guards.yaml as far as it can be without the repository's files."""

import re

from agister.plan.cursor import Cursor
from agister.plan.documents.guard_patterns import check_patterns
from agister.plan.documents.route import check_route
from agister.plan.documents.skill_mirrors import check_skill_folders
from agister.settings.files import Ref
from agister.settings.formats.guards.commits import CommitGuard

GUARDS = Ref("guards", "guards")


def check_guards(top: Cursor) -> None:
    """Apply the rules that the fields' types do not state."""
    check_patterns(top, top.document.value)
    check_skill_folders(top.at("skills"), top.document.value.skills)
    check_route(top.at("route"), top.document.value.route)
    _check_agent_name(top.at("commits", "agent_name"), top.document.value.commits)
    for index, entry in enumerate(top.document.value.ignore):
        if entry.rule is None and not entry.paths and not top.at("ignore", index).is_lost():
            top.at("ignore", index).refuse("would ignore every issue", "give a rule or paths")


def _check_agent_name(at: Cursor, commits: CommitGuard) -> None:
    if (name := commits.agent_name) is None:
        return
    if re.search(r"[<>\x00-\x1f]", name) or not any(map(str.isalnum, name)):
        at.refuse("is no name that git can store", "give one line of words, with no address")
    elif name.casefold() in map(str.casefold, commits.humans):
        at.refuse("is also one of humans", "name an agent here")
