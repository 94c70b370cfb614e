"""The import graph of a tree."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from agister.guards.impact.graph import keys
from agister.guards.impact.graph.aliases import Aliases
from agister.guards.impact.graph.index import Index, current_index
from agister.guards.impact.graph.offers import Offers, snapshot_owners
from agister.guards.tree import Tree


def is_source(path: str) -> bool:
    """Whether the graph knows how a file of this name is imported."""
    return path.endswith(keys.SOURCE_ENDINGS)


class Graph:
    def __init__(self, tree: Tree, index: Index, links: Iterable[str]) -> None:
        self._tree, self._wanted_by = tree, index.wanted_by
        self._paths = {str(entry.number): path for path, entry in index.files.items()}
        self._aliases = Aliases(pair for entry in index.files.values() for pair in entry.aliases)
        self._links_to = defaultdict[str, list[str]](list)
        for link in links:
            if target := tree.resolve(link):
                self._links_to[target].append(link)
        # The files that may depend on more than the graph shows, each with the reason.
        self.in_doubt = {path: entry.doubt for path, entry in index.files.items() if entry.doubt}

    def reached_from(self, changed: Iterable[str]) -> dict[str, str]:
        """Map each file that depends on a changed one to the next file on its shortest way there.

        A changed file maps to itself, and need not exist.
        """
        reached = {path: path for path in sorted(changed)}
        waiting, seen = deque(reached), set[str]()
        packages = keys.SHIPPED in self._aliases.kinds
        offers = Offers(self._tree.files, self._wanted_by, packages=packages)
        while waiting:
            path = waiting.popleft()
            offered = offers.of(path)
            users = [test for test in snapshot_owners(path) if test in self._tree.files]
            for other in self._through_links(path) if self._links_to else ():
                offered += offers.of(other)
                users += [other] if other in self._tree.files else []
            users += self._users(offered, seen)
            for user in sorted({user for user in users if user not in reached}):
                reached[user] = path
                waiting.append(user)
        return reached

    def _users(self, offered: list[str], seen: set[str]) -> list[str]:
        numbers, kinds = [], self._aliases.kinds
        while offered:
            if (key := offered.pop()) not in seen:
                seen.add(key)
                if key in self._wanted_by:
                    numbers += self._wanted_by[key].split()
                if key[:2] in kinds:
                    offered += self._aliases.of(key)
        return [self._paths[number] for number in numbers if number in self._paths]

    def _through_links(self, path: str) -> Iterator[str]:
        for above in keys.upwards(path):
            for link in self._links_to.get(above, ()):
                yield link + path[len(above) :]


def build_graph(tree: Tree, cache_folder: Path | None) -> Graph:
    """Read the files that changed since the cache was written. The folder may be deleted."""
    return Graph(tree, *current_index(tree, cache_folder))
