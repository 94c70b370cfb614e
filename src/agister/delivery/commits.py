"""Make a commit as a person would: through their hooks, staging again what a hook rewrites."""

import os
import re
import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from agister.common.text import is_blank, one_line
from agister.delivery.git import GitFailed, git, git_path, head_of
from agister.delivery.provenance.attribution import Attribution
from agister.worktree.git import GitError, split_paths

_TRIES = 3  # a formatter's hook changes files, or fails once, and then passes
_OUTPUT_TAIL = 6_000
_REFUSED = 1  # git's own failures, such as a full disk or a missing signing key, exit with 128
# A line that says what is missing. Exactly one group holds its name.
_MISSING = re.compile(
    r"^\S*(?:sh|env|hooks/\S+|husky/\S+): (?:.*: )?(.+): "
    r"(?:(?:command )?not found|No such file or directory)$"
    r"|^(?:error|fatal): cannot (?:run|exec) ([^:\n]+).*"
    r"|^Executable `(.+)` not found.*|^`(pre-commit)` not found.*"
    r"|^No (\.pre-commit-config\.yaml) file.*",
    re.MULTILINE,
)
MESSAGE_FIELD = {
    "type": ["string", "null"],
    "description": "Optional. The message for the commit of this work, in the form that the"
    " repository's log and hooks ask for.",
}


class HookRefusal(GitError):
    """A hook refused the work or its message, which an agent may be able to mend."""

    def __init__(self, message: str, output: str) -> None:
        printed = output.strip()[-_OUTPUT_TAIL:] or "It printed nothing."
        super().__init__(f"a hook refused the commit: {one_line(printed, 600)}")
        self.evidence = (
            f"{printed}\n\nThe commit's subject was: {message.splitlines()[0]}\n"
            "Mend the work, or answer another `commit_message` if the message was refused. The work"
            " is still in the worktree. Do not commit it yourself, and leave the hooks as they are."
        )


def usable_message(answered: str | None) -> str | None:
    """Return an agent's commit message as git can store it, or None if it gave none."""
    if answered is None or is_blank(answered):
        return None
    return answered.replace("\0", "\ufffd").strip()


def commit_with_hooks(
    root: Path,
    stage: Callable[[], object],
    message: str,
    *,
    timeout: float,
    amend: bool = False,
    hooks: Path | None = None,
    by: Attribution | None = None,
) -> None:
    """Commit what `stage` stages, if anything. After a HookRefusal, HEAD is where it was."""
    start, refusal, refused_tree = head_of(root), None, None
    for tries_left in range(_TRIES, -1, -1):
        stage()
        tree = git(root, "write-tree")
        if tree == git(root, "rev-parse", "HEAD^{tree}"):
            return
        if tree == refused_tree or not tries_left:
            break
        try:
            _commit(root, message, timeout, amend or head_of(root) != start, hooks, by)
            refusal = None
        except HookRefusal as error:
            refusal, refused_tree = error, tree
    if head_of(root) != start:
        git(root, "reset", "-q", "--soft", start)
    if refusal:
        raise refusal
    cause = f"a hook changed files in {root} again at each of {_TRIES} commits"
    raise GitError(cause, "have it stage what it changes, or change a file only once")


def _commit(
    root: Path,
    message: str,
    timeout: float,
    amend: bool,
    hooks: Path | None,
    by: Attribution | None,
) -> None:
    options = ["-q", "--allow-empty", "--cleanup=whitespace", *(["--amend"] if amend else [])]
    config = {"maintenance.auto": "false"}  # it would start in the background, and then be ended
    if hooks:
        config["core.hooksPath"] = str(hooks)
    if by:
        message = by.with_trailers(message)
        config |= by.config
        if amend:
            options.append("--reset-author")
    text, env = message.encode(), by.env if by else None
    try:
        git(
            root, "commit", *options, "-F", "-", stdin=text, env=env, config=config, timeout=timeout
        )
    except GitFailed as failure:
        if failure.code != _REFUSED:
            raise
        missing = list(islice(_MISSING.finditer(failure.output), 10))
        if missing and not any(_is_caused_by_work(root, line) for line in missing):
            cause = f"a commit hook could not start in {root}: {one_line(missing[0][0])}"
            raise GitError(cause, "install what it needs") from None
        raise HookRefusal(message, failure.output) from None


def _is_caused_by_work(root: Path, line: re.Match[str]) -> bool:
    """Whether the staged work touches a file that the line names, or the name that is missing.

    In doubt it does: a needless round costs less than a refusal that no agent ever hears of.
    """
    staged = ("diff-index", "--cached", "-z", "--name-only", "--no-renames")
    name = line[line.lastindex or 0].strip("'\"\u2018\u2019")
    script = line[0].partition(": ")[0]
    # A script may have changed its folder, so a path can start anywhere in the repository.
    paths = [os.path.normpath(each).removeprefix(f"{root}/") for each in (script, name)]
    for changed in split_paths(git(root, *staged, "HEAD", "--")):
        if any(f"/{path.replace('../', '')}/" in f"/{changed}/" for path in paths):
            return True
    word = re.sub(r"[^A-Za-z0-9]", ".", name[:200])
    return bool(git(root, *staged, f"-G(^|[^[:alnum:]_-]){word}($|[^[:alnum:]_-])", "HEAD", "--"))


def require_accepted_message(root: Path, message: str, timeout: float) -> None:
    """Run the hooks that read a commit's message, without committing. Raises HookRefusal."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "COMMIT_EDITMSG")
        file.write_text(f"{message}\n", encoding="utf-8")
        env = {"GIT_EDITOR": ":", "GIT_INDEX_FILE": str(git_path(root, "index"))}  # as git's own
        for hook, *more in (("prepare-commit-msg", "message"), ("commit-msg",)):
            arguments = ("hook", "run", "--ignore-missing", hook, "--", str(file), *more)
            try:
                git(root, *arguments, env=env, timeout=timeout)
            except GitFailed as failure:
                raise HookRefusal(message, failure.output) from None
