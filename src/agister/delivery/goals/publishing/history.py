"""Look at each commit that a push takes along. The judges saw only the last one's files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agister.common.advice import agister_command, git_command
from agister.common.secrets.credentials import MARK, SHORTEST
from agister.common.secrets.forge_logins import TOKEN_VARIABLES
from agister.common.secrets.redactor import Redactor
from agister.common.text import listing, one_line
from agister.delivery.forge.outgoing import closed_issues
from agister.delivery.git import GitFailed, git
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.state import read_paths
from agister.delivery.goals.model import Goal
from agister.worktree.git import GitError, line, split_paths

_PATCH = ("-p", "-U0", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_SKIPS_CI = re.compile(
    r"\[(?:(?:skip|no)[ _-]ci|ci[ _-]skip|skip actions|actions skip)\]|^skip-checks: ?true",
    re.IGNORECASE | re.MULTILINE,
)


def refuse_secrets(goal: Goal, commit: str, made: list[str], tip: str | None) -> None:
    """Raise if the commits in `made`, newest first, hold what no push should make public."""
    if not made:
        return
    is_on_tip = tip and branch.is_ancestor(goal, tip, commit)
    start = tip if tip and is_on_tip else line(branch.shared_git(goal, "rev-parse", f"{made[-1]}^"))
    patches = list(_added(_log(goal, made, "--format=", *_PATCH)))
    final = dict(_added(_git(goal, "diff-tree", "-r", *_PATCH, start, commit)))
    tokens = {name: os.environ.get(name, "").strip() for name in TOKEN_VARIABLES}
    tokens = {name: value for name, value in tokens.items() if len(value) >= SHORTEST}
    messages = _log(goal, made, "--format=%B", "-s").decode(errors="replace")
    found = [
        f"the value of {name} in {place}"
        for place, text in (*patches, ("a message", messages))
        for name, value in tokens.items()
        if value in text
    ]
    # One that is still there was before the judges, and may be a test's.
    redactor = Redactor(os.environ)
    removed = [
        (name, secret)
        for name, text in patches
        if (secrets := _secrets_in(text, redactor))
        and not _secrets_in(final.get(name, ""), redactor)
        for secret in secrets
    ]
    # So was one that moved to another file, and one that the start has is no news.
    elsewhere = _lines_with(goal, {secret for _, secret in removed}, start, commit)
    found += [
        f"a secret that was later taken out of {name}"
        for name, secret in removed
        if secret not in elsewhere
    ]
    added = split_paths(_log(goal, made, "--format=", "-z", "--name-only", "--no-renames"))
    copied = sorted(set(read_paths(goal, "copied")).intersection(added))
    found += [f"{name}, which `copy` brought along" for name in copied]
    if found:
        undo = git_command(goal.root, "reset", "--soft", start)
        reason = "Commit the work again, with no secret in a file or in the message."
        decline = agister_command("goals", "decline", goal.goal_id, "--reason", reason)
        held = one_line(listing(list(dict.fromkeys(found)), 3), 600)
        raise GitError(
            f"the commits of {goal.branch} hold {held}, so nothing was pushed",
            f"`{undo}` drops those commits and keeps their work, and then `{decline}` commits it",
        )


def messages_to_call_out(goal: Goal, base: str, commit: str) -> dict[str, list[str]]:
    """List by kind the commits whose messages a forge acts on. They are pushed as they are."""
    arguments = ("rev-list", "--no-commit-header", "--format=%x00%H %B", commit, f"^{base}", "--")
    rows = branch.shared_git(goal, *arguments).decode(errors="replace").split("\0")[1:]
    own = {f"#{goal.issue.number}", goal.issue.url} if goal.issue else set()
    closing, skipping = [], []
    for id, _, message in (row.partition(" ") for row in rows):
        closing += [f"{id[:7]}: {each}" for each in closed_issues(message) if each not in own]
        if id == commit and _SKIPS_CI.search(message):
            skipping.append(id[:7])
    found = {"messages that close an issue": closing, "a message that skips CI": skipping}
    return {kind: entries for kind, entries in found.items() if entries}


def _secrets_in(text: str, redactor: Redactor) -> list[str]:
    """List what the redactor takes out of a text, line by line."""
    first, *rest = redactor.redact_tokens(text).split(MARK)
    at, found = len(first), []
    for number, part in enumerate(rest, 1):
        end = text.find(part, at + 1) if part and number < len(rest) else len(text) - len(part)
        found += text[at:end].splitlines()
        at = end + len(part)
    return [each for each in found if each.strip() not in ("", MARK)]


def _lines_with(goal: Goal, texts: set[str], *commits: str) -> str:
    """Return those lines of the commits' files that hold one of the texts."""
    if not texts:
        return ""
    arguments = ("grep", "-FIh", "--no-color", "--no-recurse-submodules", "-f", "-", *commits, "--")
    try:
        found = _git(goal, *arguments, stdin="\n".join(texts).encode())
    except GitFailed:  # there is none
        return ""
    return found.decode(errors="replace")


def _log(goal: Goal, commits: list[str], *options: str) -> bytes:
    """Plumbing, so that the user's settings for `git log` change nothing."""
    listed = "".join(f"{each}\n" for each in commits).encode()
    arguments = ("diff-tree", "--stdin", "-r", "--always", *options)
    return _git(goal, *arguments, stdin=listed)


def _git(goal: Goal, *arguments: str, stdin: bytes = b"") -> bytes:
    env, config = {"GIT_DIR": goal.repository}, {"core.quotePath": "false"}
    return git(Path(goal.repository), *arguments, stdin=stdin, env=env, config=config)


def _added(patch: bytes) -> Iterator[tuple[str, str]]:
    """Yield each file's name in a patch, with the lines that it gains."""
    for part in f"\n{patch.decode(errors='replace')}".split("\ndiff --git ")[1:]:
        head, _, hunks = part.partition("\n@@")
        name = head.rpartition("\n+++ ")[2].strip('"\t').removeprefix("b/")
        if lines := [row[1:] for row in hunks.split("\n") if row.startswith("+")]:
            yield name, "\n".join(lines)
