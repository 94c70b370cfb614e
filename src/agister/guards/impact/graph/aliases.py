"""The further keys that a project's configuration gives to a key."""

from collections import defaultdict
from collections.abc import Iterable

Pattern = tuple[str, str, str]  # what stands before and after the `*`, and the key that it gives


class Aliases:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._exact = defaultdict[str, list[str]](list)
        self._patterns = defaultdict[str, list[Pattern]](list)
        self._inherited: dict[str, list[Pattern]] = {}
        self.kinds: set[str] = set()  # of the keys that have any
        for source, target in sorted(set(pairs)):
            head, star, tail = source.partition("*")
            self.kinds.add(source[:2])
            if star:
                self._patterns[_parent(head)].append((head, tail, target))
            else:
                self._exact[source].append(target)

    def of(self, key: str) -> list[str]:
        found = [
            target.replace("*", key[len(head) : len(key) - len(tail)])
            for head, tail, target in self._patterns_in(_parent(key))
            if key.startswith(head) and key.endswith(tail)
        ]
        return found + self._exact[key] if key in self._exact else found

    def _patterns_in(self, folder: str) -> list[Pattern]:
        if folder not in self._inherited:
            above = self._patterns_in(_parent(folder)) if _parent(folder) != folder else []
            self._inherited[folder] = above + self._patterns.get(folder, [])
        return self._inherited[folder]


def _parent(key: str) -> str:
    """Return the key of the folder above, or else the kind alone."""
    return key.rpartition("/")[0] or key[:2]
