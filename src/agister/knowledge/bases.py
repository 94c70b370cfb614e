"""The knowledge bases of a home: one SQLite file, whose tables are a stored format."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, path_trouble
from agister.common.exact_text import readable
from agister.common.files import digest
from agister.common.home import state_folder
from agister.common.text import shorten, suggest
from agister.knowledge import ranking

EARLIER_RUNS = "earlier-runs"  # stands for the sources that councils have read
REFERENCE = "knowledge:"  # before base/document, in the reference of a source
_FILE, _FORMAT = "bases.sqlite", 1
_NAME = r"\w[\w.-]{0,63}"
_WAIT_SECONDS = 60
# A passage's id is its document's id, followed by this many bits of its own number.
BITS = 20
_TABLES = (
    """TABLE documents (id INTEGER PRIMARY KEY, base TEXT, name TEXT, path BLOB, title TEXT,
        digest TEXT, added TEXT, passages INTEGER, UNIQUE (base, name), UNIQUE (base, path))""",
    "TABLE passages (id INTEGER PRIMARY KEY, start INTEGER, text TEXT)",
    ranking.TABLE,
)


class Base(Struct):
    name: str
    documents: int
    passages: int
    updated: str


class Document(Struct):
    base: str
    name: str
    path: str  # of the file that it was read from
    title: str
    digest: str  # of that file
    added: str
    passages: int


class Passage(Struct, kw_only=True):
    label: str  # base/document#number
    base: str
    document: str
    number: int  # from 1
    title: str
    text: str
    score: float


def check_name(name: str) -> None:
    if name == EARLIER_RUNS:
        cause = f"the name {name} stands for the sources that councils have read"
        raise AgisterError(cause, "choose another", field="knowledge")
    if not re.fullmatch(_NAME, name):
        cause = f"{shorten(name, 70)!r} cannot name a knowledge base"
        fix = "use up to 64 letters, digits, dots, dashes and underscores"
        raise AgisterError(cause, fix, field="knowledge")


def ids_of(document: int) -> tuple[int, int]:
    """Return the lowest and highest id that a passage of that document can have."""
    return document << BITS, ((document + 1) << BITS) - 1


@contextmanager
def opened(home: Path, *, create: bool = False) -> Iterator["Bases"]:
    """Open the bases. Without `create`, a home that has none is left as it is."""
    path = home / "knowledge" / _FILE
    try:
        if create:
            state_folder(home, "knowledge")
        place = path if create or path.exists() else ":memory:"
        with closing(
            sqlite3.connect(place, timeout=_WAIT_SECONDS, isolation_level=None)
        ) as database:
            bases = Bases(database)
            if bases.prepare() > _FORMAT:
                raise AgisterError(f"a later version of Agister wrote {path}", "upgrade Agister")
            yield bases
    except OSError as error:
        raise AgisterError(f"knowledge cannot be kept: {path_trouble(error)}") from None
    except sqlite3.DatabaseError as error:
        raise AgisterError(f"{path} cannot be used ({error})", _fix_for(error)) from None


def _fix_for(error: sqlite3.DatabaseError) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return "try again once the command that is changing it has ended"
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return "move it away, and add the documents again"
    return "check its permissions and the free space, and that Python's SQLite has FTS5"


class Bases:
    """A base exists as long as it has a document."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.sql = database.execute

    def prepare(self) -> int:
        """Make the tables if the file is new, and return its format."""
        if not self._format():
            with self.transaction("IMMEDIATE"):
                if not self._format():  # another process may have been quicker
                    for table in _TABLES:
                        self.sql(f"CREATE {table}")
                    self.sql(f"PRAGMA user_version = {_FORMAT}")
        return self._format()

    def _format(self) -> int:
        return int(self.sql("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def transaction(self, kind: str = "DEFERRED") -> Iterator[None]:
        self.sql(f"BEGIN {kind}")
        yield
        self.sql("COMMIT")  # on an error, closing the connection rolls it back

    def names(self) -> list[str]:
        return [name for (name,) in self.sql("SELECT DISTINCT base FROM documents ORDER BY base")]

    def summaries(self) -> list[Base]:
        columns = "base, count(*), sum(passages), max(added)"
        rows = self.sql(f"SELECT {columns} FROM documents GROUP BY base ORDER BY base")
        return [Base(*row) for row in rows]

    def require(self, names: Sequence[str]) -> None:
        known = self.names()
        for name in names:
            if name not in known:
                shown = shorten(name, 70)
                adding = f"make it with `{agister_command('knowledge', 'add', 'BASE', 'PATH')}`"
                fix = suggest(name, known) if known else adding
                cause = f"there is no knowledge base {shown!r}"
                raise AgisterError(cause, fix, field="knowledge", category="not_found")

    def documents(self, base: str, name: str | None = None) -> list[Document]:
        where, values = ("", []) if name is None else ("AND name = ?", [readable(name)])
        statement = f"""SELECT base, name, path, title, digest, added, passages FROM documents
            WHERE base = ? {where} ORDER BY name"""
        rows = self.sql(statement, [readable(base), *values])
        return [Document(b, n, path.decode(errors="replace"), *rest) for b, n, path, *rest in rows]

    def digest_of(self, base: str) -> str:
        """Return a digest that changes with the base's documents."""
        return digest("\n".join(f"{each.name} {each.digest}" for each in self.documents(base)))

    def passages_of(self, document: Document) -> list[tuple[int, str]]:
        statement = f"""SELECT start, text FROM documents d JOIN passages p
            ON p.id >= d.id << {BITS} AND p.id < (d.id + 1) << {BITS}
            WHERE base = ? AND name = ? ORDER BY p.id"""
        return self.sql(statement, [document.base, document.name]).fetchall()

    def search(self, query: str, limit: int, names: Sequence[str] | None = None) -> list[Passage]:
        """Return the best passages of those bases, or of all."""
        terms, where = ranking.terms_of(query), "TRUE"
        if names is not None:
            chosen = f"SELECT id FROM documents WHERE base IN ({', '.join('?' * len(names))})"
            where = f"rowid >> {BITS} IN ({chosen})"
        with self.transaction():
            rows = self.sql("SELECT total(passages) FROM documents").fetchone()[0]
            found = ranking.best(self.database, terms, int(rows), limit, where, names or ())
            return [self._passage(row, score) for row, score in found]

    def _passage(self, row: int, score: float) -> Passage:
        statement = "SELECT base, name, title, text FROM documents d, passages p"
        where = "WHERE d.id = ? AND p.id = ?"
        base, name, title, text = self.sql(f"{statement} {where}", [row >> BITS, row]).fetchone()
        return passage(base, name, row % (1 << BITS), title, text, score)


def passage(base: str, name: str, number: int, title: str, text: str, score: float) -> Passage:
    return Passage(
        label=f"{base}/{name}#{number}",
        base=base,
        document=name,
        number=number,
        title=title,
        text=text.strip(),
        score=float(f"{score:.4g}"),
    )
