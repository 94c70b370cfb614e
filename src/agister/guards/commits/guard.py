"""Check that the commits on an agent's branch are named as an agent's."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path

from msgspec import field

from agister.common.errors import AgisterError
from agister.common.text import count, listing, one_line
from agister.guards.commits import history
from agister.guards.commits.history import Commit, Identity, Tip
from agister.guards.commits.names import is_agents_branch, is_forge, kind_of_name, suggested_name
from agister.guards.report import Issue, Report, Rule, status_of
from agister.guards.subject import Subject
from agister.settings.formats.guards.commits import CommitGuard
from agister.worktree.git import Repository, git, line

SCHEMA = "agister.guard.commits/v1"
HUMAN = Rule("commit-by-human", "error", "An agent's work must not pass for that of a person.")
UNNAMED = Rule("commit-not-by-agent", "error", "A reader must see that an agent made a commit.")
NO_IDENTITY = Rule("commit-identity-missing", "error", "Git makes no commit without a name.")
NO_BASE = Rule("commit-base-unknown", "warning", "Without its base, a branch has no known start.")
RULES = (HUMAN, UNNAMED, NO_IDENTITY, NO_BASE)
_IF_PERSON = "a person's work belongs on a branch of another name"
_ROLES = ("author", "committer")


class CommitsReport(Report, kw_only=True):
    schema: str = SCHEMA
    branches: list[str] = field(default_factory=list)  # those that are an agent's
    commits: list[Commit] = field(default_factory=list)
    identities: dict[str, Identity] = field(default_factory=dict)  # the next commit's, by role


def check(subject: Subject) -> CommitsReport:
    return check_range(subject.repository, subject.rules.commits)


def check_config(
    repository: Repository, rules: CommitGuard, branch: str | None = None
) -> CommitsReport:
    """Check the names that the next commit would have."""
    branch = branch or history.current_branch(repository.root)
    if not is_agents_branch(rules, branch):
        return _not_an_agents(branch)
    found = {role: history.identity_of(repository.root, role) for role in _ROLES}
    identities = {role: identity for role, identity in found.items() if identity}
    command = f"{_naming_of_key(repository.root)}export {_variables(rules, branch)}"
    fix = f"if an agent commits, run `{command}` first; {_IF_PERSON}"
    issues = list(_name_issues(rules, f"the next commit on {branch}", identities, fix))
    if len(identities) < len(_ROLES):
        fix = "set user.name and user.email in git's settings, with your own address"
        issues.append(NO_IDENTITY.at("", 0, "git does not know who commits", fix))
    verdict = "would not be" if issues else "is"
    return CommitsReport(
        status=status_of(issues),
        summary=f"commits: the next commit on {branch} {verdict} named as an agent's",
        issues=issues,
        branches=[branch],
        identities=identities,
    )


def check_range(
    repository: Repository, rules: CommitGuard, revisions: str = "HEAD", branch: str | None = None
) -> CommitsReport:
    """Check the commits of `END`, or of `START..END`. END names the branch by default."""
    start, dots, end = revisions.rpartition("..")
    start, end = start.removesuffix("."), end or "HEAD"  # three dots mean the same here
    if revisions == "HEAD" and repository.commit("HEAD") is None:
        return _skipped("there is no commit yet")
    known = (_commit(repository, start or "HEAD"),) if dots else ()
    commit = _commit(repository, end)
    ref = line(git(repository.root, "rev-parse", "--symbolic-full-name", end, "--")).split("\n")[0]
    branch = branch or history.branch_of_ref(ref) or history.current_branch(repository.root)
    branch = branch or history.branch_in_ci()
    if not is_agents_branch(rules, branch):
        return _not_an_agents(branch)
    # With a start given, a branch that has all of the commits must not hide them.
    options = (f"--no-contains={commit}",) if dots else ()
    return check_tips(repository, rules, [Tip(branch, commit, known, ref)], options)


def check_tips(
    repository: Repository, rules: CommitGuard, tips: Sequence[Tip], options: Sequence[str] = ()
) -> CommitsReport:
    """Check each tip's own commits. `options` narrow the branches that count as bases."""
    if not tips:
        return _skipped("no agent's branch is pushed")
    root, issues, checked = repository.root, list[Issue](), dict[str, Commit]()
    for tip in tips:
        bases = [*tip.known, *history.base_commits(root, rules, tip, *options)]
        commits = history.commits_of(root, tip.commit, bases)
        is_shallow = (repository.common_dir / "shallow").exists()
        if (is_shallow or not bases) and any(not each.parents for each in commits):
            message = f"the base of {tip.branch} is not here, so its commits were not checked"
            fix = "fetch the base branch with its whole history, or give a range that names a start"
            issues.append(NO_BASE.at("", 0, message, fix))
            continue
        fix = _rewriting(root, rules, tip.branch, commits)
        for commit in commits:
            if commit.commit not in checked:
                issues += _commit_issues(rules, tip.branch, commit, fix)
                checked[commit.commit] = commit
    branches = list(dict.fromkeys(tip.branch for tip in tips))
    wrong = sum(issue.severity == "error" for issue in issues)
    return CommitsReport(
        status=status_of(issues) if checked else "skipped",
        summary=f"commits: {count(len(checked), 'commit')} checked on {listing(branches)},"
        f" {count(wrong, 'error')}",
        issues=issues,
        branches=branches,
        commits=list(checked.values()),
    )


def _commit(repository: Repository, revision: str) -> str:
    try:
        return repository.require_commit(revision)
    except AgisterError as error:  # a mistake of usage, and no failed run
        raise AgisterError(error.cause, *error.fixes) from None


def _commit_issues(rules: CommitGuard, branch: str, commit: Commit, fix: str) -> Iterator[Issue]:
    identities = {"author": commit.author, "committer": commit.committer}
    if is_forge(commit.committer.name, commit.committer.address):
        del identities["committer"]
        if len(commit.parents) > 1:  # "Update branch", or the trial merge that CI checks out
            return
    what = f"commit {commit.commit[:12]} ({one_line(commit.subject, 50)}) on {branch}"
    yield from _name_issues(rules, what, identities, fix)


def _name_issues(
    rules: CommitGuard, what: str, identities: dict[str, Identity], fix: str
) -> Iterator[Issue]:
    for name in dict.fromkeys(identity.name for identity in identities.values()):
        roles = " and ".join(role for role, each in identities.items() if each.name == name)
        has = f"{what} has the {roles} {one_line(name, 80)!r}"
        kind = kind_of_name(rules, name)
        if kind == "human":
            yield HUMAN.at("", 0, f"{has}, who is listed as a person", fix)
        elif kind == "unknown":
            yield UNNAMED.at("", 0, f"{has}, which names no agent", fix)


def _rewriting(root: Path, rules: CommitGuard, branch: str, commits: list[Commit]) -> str:
    """Word the fix. It leaves the commits before the first wrong one, which may be pushed."""
    rest = list(dropwhile(lambda each: not any(_commit_issues(rules, branch, each, "")), commits))
    if not rest:
        return ""
    start = history.start_of(root, rest) or history.start_of(root, commits)
    variables = _variables(rules, branch)
    if start is None:
        return f"if an agent wrote it, commit it again with {variables}; {_IF_PERSON}"
    amend = "git commit -q --amend --no-edit --allow-empty --reset-author"
    rebase = f"git rebase --autostash --rebase-merges --exec '{amend}' {start[:12]}"
    command = f"`{_naming_of_key(root)}{variables} {rebase}`"
    return f"if an agent wrote all since {start[:12]}, run {command} there; {_IF_PERSON}"


def _naming_of_key(root: Path) -> str:
    """Return the start of a command line that lets git sign under another name, if it needs one."""
    signs = git(root, "config", "--type=bool", "--default=false", "commit.gpgSign") == b"true\n"
    if (
        signs
        and history.finds_key_by_name(root)
        and (own := history.identity_of(root, "committer"))
    ):
        return f"git config user.signingKey {shlex.quote(f'<{own.address}>')} && "
    return ""


def _variables(rules: CommitGuard, branch: str) -> str:
    name = shlex.quote(suggested_name(rules, branch))
    return f"GIT_AUTHOR_NAME={name} GIT_COMMITTER_NAME={name}"


def _not_an_agents(branch: str) -> CommitsReport:
    return _skipped(f"{branch} is no agent's branch" if branch else "HEAD is on no branch")


def _skipped(why: str) -> CommitsReport:
    return CommitsReport(status="skipped", summary=f"commits: {why}", issues=[])
