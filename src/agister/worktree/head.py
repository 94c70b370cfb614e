"""The commit at HEAD. Git is asked only when the files that decide it have changed."""

from agister.common.files import stamp_of
from agister.worktree.git import Repository


class Head:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._seen: object = None
        self._commit: str | None = None

    def commit(self) -> str | None:
        seen = self._read_refs()  # before git is asked, so that a move in between shows next time
        if seen is None or seen != self._seen or self._commit is None:
            self._seen, self._commit = seen, self._repository.commit("HEAD")
        return self._commit

    def _read_refs(self) -> object:
        """Read the files that decide HEAD. None for a reftable, or a chain of symbolic refs."""
        common = self._repository.common_dir
        try:
            head = (self._repository.git_dir / "HEAD").read_bytes().strip()
            if head.isalnum():
                return head
            if not head.startswith(b"ref: refs/heads/") or head.endswith(b"/.invalid"):
                return None
            try:
                branch = (common / head[len(b"ref: ") :].decode()).read_bytes().strip()
            except FileNotFoundError:
                return head, stamp_of(common / "packed-refs")
        except (OSError, ValueError):
            return None
        return (head, branch) if branch.isalnum() else None
