"""List a project's merged pull requests by who made their commits."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct, field

from agister.common.errors import AgisterError
from agister.common.text import count, one_line
from agister.delivery.forge.address import project_of_remote
from agister.delivery.forge.connect import forge_for
from agister.delivery.forge.model import ProposedCommit, PullRequest
from agister.delivery.goals.config import remote_settings
from agister.delivery.provenance.attribution import AGENT_TRAILER
from agister.guards.commits.guard import SCHEMA
from agister.guards.commits.names import is_agents_branch, kind_of_name
from agister.guards.report import Report
from agister.settings.formats.guards.commits import CommitGuard

Provenance = Literal["agent", "mixed", "assisted", "unattributed", "human"]
_CO_AUTHOR = re.compile(r"^(?:co-authored|assisted|generated)-by:([^<\n]*)", re.I | re.MULTILINE)
_OF_AGISTER = re.compile(rf"^(?:{AGENT_TRAILER}|Agister-Run): |^Goal \w+, round \d", re.MULTILINE)


class Merged(Struct, kw_only=True):
    number: int
    url: str
    title: str
    branch: str
    opened_by: str
    provenance: Provenance
    commits: int
    authors: list[str]


class Inventory(Report, kw_only=True):
    schema: str = SCHEMA
    project: str
    counts: dict[str, int] = field(default_factory=dict)
    pull_requests: list[Merged] = field(default_factory=list)


def take_inventory(directory: Path, home: Path, rules: CommitGuard, limit: int) -> Inventory:
    """What is merged cannot be mended, so this finds no issues."""
    settings = remote_settings(directory, home)
    if (project := project_of_remote(directory, settings.remote, settings.forge)) is None:
        cause = f"the remote {settings.remote} is not known to be on GitHub or GitLab"
        raise AgisterError(cause, "set `remote` or `forge` in goals.yaml")
    forge = forge_for(project)
    merged = [
        _merged(rules, pull, forge.commits(pull.number))
        for pull in forge.merged_pull_requests(limit)
    ]
    found = Counter(each.provenance for each in merged)
    counts = {kind: found[kind] for kind in get_args(Provenance)}
    parts = [f"{number} {kind}" for kind, number in counts.items() if number]
    return Inventory(
        status="pass" if merged else "skipped",
        summary=", ".join([f"commits: {count(len(merged), 'merged pull request')}", *parts]),
        issues=[],
        project=project.path,
        counts=counts,
        pull_requests=merged,
    )


def inventory_lines(inventory: Inventory) -> list[str]:
    return [
        f"#{each.number:<6} {each.provenance:<13} {one_line(each.title, 60)}"
        f" ({one_line(each.branch, 60)})"
        for each in inventory.pull_requests
    ]


def _merged(rules: CommitGuard, pull: PullRequest, commits: list[ProposedCommit]) -> Merged:
    work = [each for each in commits if not each.is_merge] or commits
    return Merged(
        number=pull.number,
        url=pull.url,
        title=pull.title,
        branch=pull.branch,
        opened_by=pull.author,
        provenance=_provenance(rules, pull, work),
        commits=len(commits),
        authors=list(dict.fromkeys(each.author for each in work)),
    )


def _provenance(rules: CommitGuard, pull: PullRequest, commits: list[ProposedCommit]) -> Provenance:
    by_agent = [kind_of_name(rules, each.author) == "agent" for each in commits]
    if any(by_agent):
        return "agent" if all(by_agent) else "mixed"
    messages = "\n".join(each.message for each in commits)
    helpers = (kind_of_name(rules, name) for name in _CO_AUTHOR.findall(messages))
    if "agent" in helpers or _OF_AGISTER.search(messages):
        return "assisted"
    is_agents = is_agents_branch(rules, pull.branch) or pull.author.endswith("[bot]")
    return "unattributed" if is_agents else "human"
