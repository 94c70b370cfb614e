"""List the commits of a range, and tell from what each changed whether it could be a task."""

import re
from typing import NamedTuple

from agister.common.exact_text import readable
from agister.common.text import count, listing, one_line
from agister.experiments.mining.model import Unfit
from agister.guards.test_names import is_test_path
from agister.settings.layers import FOLDER
from agister.worktree.git import Repository, git, split_paths

# docs/reference/experiment-mining.md states each of these.
_MAX_CODE_FILES = 20
_MAX_CODE_LINES = 1000
_MAX_TEST_FILES = 100

_NOT_CODE = re.compile(
    rf"(?:.*/)?{re.escape(FOLDER)}/.*|(?:docs?|\.github|changelog\.d|\.changeset)/.*"
    r"|[^/]*\.(?:md|rst|adoc)|(?:.*/)?(?:README|CHANGE(?:LOG|S)|NEWS|LICENSE|AUTHORS)(?:\.\w+)?"
    r"|.*(?:\.lock|-lock\.json|-lock\.yaml|go\.sum)",
    re.DOTALL,
)


class Commit(NamedTuple):
    id: str
    parents: list[str]
    message: str

    @property
    def subject(self) -> str:
        return one_line(self.message.strip().partition("\n")[0])


class ChangedTests(NamedTuple):
    written: list[str]
    deleted: list[str]
    code: list[str]  # what it changed beside them


def commits_since(repository: Repository, since: str) -> list[Commit]:
    """Return the commits of HEAD that `since` lacks, newest first."""
    span = f"{repository.require_commit(since)}..{repository.require_commit('HEAD')}"
    form = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %P%n%B%x00")
    output = git(repository.root, "rev-list", "--date-order", *form, span, "--")
    commits = []
    for entry in output.decode(errors="replace").split("\0")[:-1]:
        ids, _, message = entry.lstrip("\n").partition("\n")
        commit, *parents = ids.split()
        commits.append(Commit(commit, parents, message))
    return commits


def changed_tests(repository: Repository, commit: Commit) -> ChangedTests:
    """Return the tests that a commit changed beside its code. Raises Unfit."""
    _require_one_parent(repository, commit)
    changes = _changes(repository, commit)
    tests = [path for path in changes if f"/{FOLDER}/" not in f"/{path}" and is_test_path(path)]
    code = [path for path in changes.keys() - tests if not _NOT_CODE.fullmatch(path)]
    deleted = [path for path in tests if changes[path] is None]
    written = [path for path in tests if changes[path] is not None]
    if not written:
        raise Unfit("no_tests", "it adds and changes no test")
    if not code:
        raise Unfit("no_code", "it changes no code beside its tests")
    lines = _line_counts(repository, commit) if len(code) <= _MAX_CODE_FILES else {}
    for size, noun, limit in (
        (len(code), "code file", _MAX_CODE_FILES),
        (sum(lines.get(path, 0) for path in code), "code line", _MAX_CODE_LINES),
        (len(tests), "test file", _MAX_TEST_FILES),
    ):
        if size > limit:
            raise Unfit("too_large", f"it changes {count(size, noun)}, and the limit is {limit:,}")
    if odd := [path for path in written if not str(changes[path]).startswith("100")]:
        cause = f"a grader cannot hold a link or a submodule: {readable(listing(odd))}"
        raise Unfit("unsupported_files", cause)
    if odd := [path for path in tests if readable(path) != path]:
        raise Unfit("unsupported_files", f"a test's name is not UTF-8: {readable(listing(odd))}")
    return ChangedTests(written, deleted, sorted(code))


def _require_one_parent(repository: Repository, commit: Commit) -> None:
    if len(commit.parents) > 1:
        raise Unfit("merge", "it is a merge; the commits that it brought are tried by themselves")
    if commit.parents:
        return
    shallow = repository.common_dir / "shallow"
    if shallow.exists() and commit.id in shallow.read_text().split():
        raise Unfit("shallow_clone", "this shallow clone lacks its parent")
    raise Unfit("root", "it has no parent to start from")


def _changes(repository: Repository, commit: Commit) -> dict[str, str | None]:
    """Map each changed path to its new mode, or to None if it was deleted."""
    fields = _diff(repository, commit, "--raw")
    modes = (about.split()[1] for about in fields[::2])
    return {p: mode if int(mode) else None for p, mode in zip(fields[1::2], modes, strict=True)}


def _line_counts(repository: Repository, commit: Commit) -> dict[str, int]:
    rows = (row.split("\t", 2) for row in _diff(repository, commit, "--numstat"))
    return {path: int(added) + int(removed) for added, removed, path in rows if added != "-"}


def _diff(repository: Repository, commit: Commit, form: str) -> list[str]:
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none", form)
    return split_paths(git(repository.root, "diff-tree", *options, commit.parents[0], commit.id))
