"""Tell an agent's branch and an agent's name from a person's."""

import re
import unicodedata
from typing import Literal

from agister.common.path_patterns import matches
from agister.settings.formats.guards.commits import CommitGuard

NameKind = Literal["agent", "human", "unknown"]

_AGENTS = (
    *("agent", "aider", "claude", "codex", "copilot", "cursor", "devin", "gemini", "jules"),
    *("opencode", "openhands"),
)
_WORDS = (*_AGENTS, "agister", "bot")
# Only with a slash: `cursor-position` and `codex-adapter` are as likely a person's.
_BRANCHES = tuple(f"{name}/*" for name in _AGENTS)


def is_agents_branch(rules: CommitGuard, branch: str) -> bool:
    patterns = [*(_BRANCHES if rules.branches is None else rules.branches)]
    if rules.as_agent:
        patterns.append("agister/*")
    anchored = (f"/{pattern.casefold()}" for pattern in patterns if pattern.strip())
    return bool(branch) and matches(anchored, branch.casefold())


def kind_of_name(rules: CommitGuard, name: str) -> NameKind:
    words = _words(name)
    if words in map(_words, rules.humans):
        return "human"
    known = (*_WORDS, *rules.agent_words, rules.agent_name or "")
    if any(f" {each} " in f" {words} " for each in map(_words, known) if each):
        return "agent"
    return "unknown"


def is_forge(name: str, address: str) -> bool:
    """Whether this is the committer of what GitHub commits for someone, from its pages or API."""
    return name.partition(" ")[0] == "GitHub" and address.startswith("noreply@")


def suggested_name(rules: CommitGuard, branch: str) -> str:
    """Return a name that passes on this branch."""
    first = _words(branch).partition(" ")[0]
    usual = f"{first} agent" if first in _AGENTS[1:] else "coding agent"
    return rules.agent_name or usual


def _words(text: str) -> str:
    """Return the runs of letters and of digits, in lower case, with one space between them."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text).casefold()))
