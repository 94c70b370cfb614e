"""The repository's other checkouts, and the paths and variables that lead into them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from agister.common.secrets.redactor import is_secret_name
from agister.worktree.checkout.listing import listed_worktrees

_FINDS_CODE = re.compile(
    r"(?:|PYTHON|NODE_|GO|GEM_|CLASS|(?:DY)?LD_LIBRARY_|PKG_CONFIG_)PATH|VIRTUAL_ENV|CONDA_PREFIX"
    r"|UV_PROJECT_ENVIRONMENT|PERL5LIB|RUBYLIB|GEM_HOME|BUNDLE_GEMFILE|GOWORK|CARGO_TARGET_DIR"
)
_NEVER_MOVED = re.compile(r"PWD|OLDPWD|_|HOME|TMPDIR|(?:AGISTER|GIT|DIRENV)_.*")
_REST = r"""[^\s"'`:;,=()<>|&\\]*"""
_CLIMBS = re.compile(rf"(?<![\w.])\.\./{_REST}")
_START = r"(?:(?<![\w./~$})-])|(?<=file://))"


class OtherCheckouts:
    """Every checkout of a repository but `root`, which need not be registered in it.

    `users_root` is the user's checkout, which git does not list if its git directory is elsewhere.
    Every fork under `home` counts too, and so does each of `also`.
    """

    def __init__(
        self,
        root: Path,
        home: Path,
        common_dir: Path | None,
        users_root: Path | None,
        also: Iterable[Path] = (),
    ) -> None:
        self.root = root
        common = common_dir.resolve() if common_dir else root
        listed = listed_worktrees(common_dir) if common_dir else []
        checkouts = {*also, *(Path(facts["worktree"]).resolve() for facts in listed)}
        if users_root:
            checkouts.add(users_root)
        self._roots = checkouts - {root, common}
        self._no_checkout = {root, common, home.resolve()}  # though they may lie inside one
        self._forks = home.resolve() / "forks"
        known = "|".join(re.escape(str(each)) for each in sorted(self._roots, reverse=True))
        self._path = re.compile(rf"{_START}(?:{known or '/'}|(?:~|\$HOME|\$\{{HOME\}})?/){_REST}")

    def enclosing(self) -> Path | None:
        """Return the other checkout that this one lies in."""
        return next((folder for folder in self.root.parents if folder in self._roots), None)

    def holder_of(self, path: Path) -> Path | None:
        """Return the other checkout that `path` lies in, or that it leads into as a link."""
        return next((holder for holder, _ in self._places(path)), None)

    def _places(self, path: Path) -> Iterator[tuple[Path, Path]]:
        for real in (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))):
            for folder in (real, *real.parents):
                is_fork = folder.parent.parent.parent == self._forks and folder != self.root
                if is_fork or (folder in self._roots and not _is_users_tool(real, folder)):
                    yield folder, real.relative_to(folder)
                if is_fork or folder in self._roots or folder in self._no_checkout:
                    break

    def named_in(self, text: str, counts: Callable[[Path], bool] = bool) -> Path | None:
        """Find the first path in `text` that exists in another checkout."""
        for named in dict.fromkeys(self._path.findall(text.replace("\0", " "))):
            if os.path.lexists(path := _expanded(named)) and self.holder_of(path) and counts(path):
                return path
        return None

    def climbed_to(self, text: str) -> Path | None:
        """Find the first `../` path in `text` that leads from this checkout into another."""
        if self.enclosing():  # then the check runs elsewhere
            return None
        named = dict.fromkeys(_CLIMBS.findall(text.replace("\0", " ")))
        paths = (Path(os.path.normpath(self.root / each)) for each in named)
        return next((p for p in paths if os.path.lexists(p) and self.holder_of(p)), None)

    def moved_variables(self, *, every: bool) -> dict[str, str]:
        """Return the variables that lead into another checkout, changed to lead into this one.

        Without `every`, only those by which programs and modules are found.
        """
        moved = {}
        for name, value in os.environ.items():
            is_wanted = every and not (_NEVER_MOVED.fullmatch(name) or is_secret_name(name))
            if is_wanted or _FINDS_CODE.fullmatch(name):
                moved[name] = self._path.sub(self._moved, value)
        return {name: value for name, value in moved.items() if value != os.environ[name]}

    def _moved(self, named: re.Match[str]) -> str:
        place = next(self._places(_expanded(named[0])), None)
        return str(self.root / place[1]) if place else named[0]


def _expanded(named: str) -> Path:
    return Path(re.sub(r"^(?:~|\$HOME|\$\{HOME\})", lambda _: str(Path.home()), named))


def _is_users_tool(path: Path, checkout: Path) -> bool:
    """Whether the path is in a hidden folder of a home folder that is itself a checkout."""
    home = Path.home().resolve()
    is_in_home = home.is_relative_to(checkout) and home in path.parents
    return is_in_home and path.relative_to(home).parts[0].startswith(".")
