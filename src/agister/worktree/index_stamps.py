"""Ask git which files may have changed on disk, which is quicker than a look at each."""

import shutil
from contextlib import suppress

from agister.common.files import stamp_of
from agister.worktree.content import Content
from agister.worktree.git import GitError, split_paths

_UNRELIABLE = (b"core.trustctime", b"core.checkstat")  # these make git overlook a chmod


class IndexStamps:
    """The sizes and times that one repository's files had, as a copy of its private index."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._root = content.repository.root
        self._seen = stamp_of(content.index)
        self._copy = content.index.with_name(f"{content.index.name}-first")
        with suppress(FileNotFoundError):  # a repository with no file has no index
            shutil.copy2(content.index, self._copy)
        names = content.objects.git("config", "--list", "--name-only", root=self._root).split()
        self._is_reliable = set(names).isdisjoint(_UNRELIABLE)

    def touched(self) -> list[str] | None:
        """Return at least the files touched since the last call, or None if git cannot tell.

        Git compares whole seconds, so the caller has to watch the files that were new when the
        copy was made.
        """
        if not self._is_reliable or not (self._root / ".git").exists():
            return None
        # `git add` rewrites the index for every touched file, even if its blob stays the same.
        was, self._seen = self._seen, stamp_of(self._content.index)
        if was == self._seen:
            return []
        command = ("diff-files", "--name-only", "-z", "--ignore-submodules=all")
        try:
            return split_paths(
                self._content.objects.git(*command, root=self._root, index=self._copy)
            )
        except GitError:
            return None
