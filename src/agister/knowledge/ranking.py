"""Rank the rows of an FTS5 table named `words` by BM25. A query is text, and never syntax."""

import math
import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from agister.common.errors import AgisterError

TABLE = (
    "VIRTUAL TABLE words USING fts5(title, text, tokenize='porter unicode61 remove_diacritics 2')"
)
MAX_QUERY = 2000  # characters
MAX_RESULTS = 50
_MAX_TERMS = 32
_SATURATION = 2.2  # k1 + 1 in FTS5's BM25: no term adds more than this, times its weight
_FEW = 4000  # rows that are scored in a few milliseconds
# Scripts that put no space between words: Thai to Khmer, kana, Han and Hangul.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"


def searchable(text: str) -> str:
    """Spell ligatures out, and make a word of each character of a script that has no spaces."""
    if text.isascii():
        return text
    plain = unicodedata.normalize("NFKC", text).replace("\u00ad", "")
    return re.sub(_UNSPACED, r" \g<0> ", plain)


def terms_of(query: str) -> list[str]:
    """Return a query's words as quoted phrases. `max_calls` counts whole, and by its parts."""
    if len(query) > MAX_QUERY:
        cause = f"the query is over {MAX_QUERY:,} characters"
        raise AgisterError(cause, "give a few words", field="query")
    terms = []
    for typed in unicodedata.normalize("NFKC", query).replace("\u00ad", "").lower().split():
        kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in typed)
        parts = searchable("".join(kept)).split()
        terms += [part for part in parts if any(map(str.isalnum, part))]
        terms += map(" ".join, pairwise(parts))
    if not any(c.isalnum() for term in terms for c in term):
        cause = "the query has no letter or digit"
        raise AgisterError(cause, "give a word to look for", field="query")
    return [f'"{term}"' for term in dict.fromkeys(terms)]


def best(
    database: sqlite3.Connection,
    terms: list[str],
    rows: int,
    limit: int,
    where: str,
    values: Sequence[object] = (),
) -> list[tuple[int, float]]:
    """Return the ids and scores of the best rows that fit `where`. The table has `rows` in all.

    Scoring is most of the cost. So only the rows with the rarer terms are scored, as long as the
    other terms together could not lift a row among those that were found.
    """
    counts = {term: _count(database, term) for term in terms}
    present = sorted((term for term in terms if counts[term]), key=counts.__getitem__)
    present = present[:_MAX_TERMS]
    # BM25 gives no weight to a term that half of the rows have. It only fills the last places,
    # from the first rows that have it.
    weighty = [term for term in present if counts[term] < max(rows / 2, _FEW)]
    ceilings = [_SATURATION * _weight(counts[term], rows) for term in weighty]
    found: list[tuple[int, float]] = []
    rare = sum(sum(counts[t] for t in weighty[: at + 1]) <= _FEW for at in range(len(weighty)))
    for size in range(max(rare, 1), len(weighty) + 1):
        if size < rare:
            continue
        found = _scored(database, weighty, weighty[:size], limit, where, values)
        floor = found[-1][1] if len(found) == limit else 0
        rare = next(at for at in range(size, len(weighty) + 1) if sum(ceilings[at:]) <= floor)
        if rare == size:
            break
    if len(found) < limit and (common := present[len(weighty) :]):
        statement = f"""SELECT * FROM (SELECT rowid AS id, -bm25(words) AS score FROM words
            WHERE words MATCH ? AND {where} LIMIT {_FEW}) ORDER BY score DESC, id LIMIT ?"""
        others = database.execute(statement, [" OR ".join(common), *values, limit])
        taken = dict(found)
        found += [(row, score) for row, score in others if row not in taken]
    return found[:limit]


def _count(database: sqlite3.Connection, term: str) -> int:
    statement = "SELECT count(*) FROM words WHERE words MATCH ?"
    return int(database.execute(statement, [term]).fetchone()[0])


def _weight(count: int, rows: int) -> float:
    return max(math.log((max(rows - count, 0) + 0.5) / (count + 0.5)), 1e-6)


def _scored(
    database: sqlite3.Connection,
    terms: list[str],
    needed: list[str],
    limit: int,
    where: str,
    values: Sequence[object],
) -> list[tuple[int, float]]:
    """Score by all the terms, but only the rows that have one of those `needed`."""
    if needed != terms:  # the plus keeps SQLite from starting a search for each row
        where += " AND +rowid IN (SELECT rowid FROM words WHERE words MATCH ?)"
        values = [*values, " OR ".join(needed)]
    statement = f"""SELECT rowid, -bm25(words) AS score FROM words
        WHERE words MATCH ? AND {where} ORDER BY score DESC, rowid LIMIT ?"""
    return database.execute(statement, [" OR ".join(terms), *values, limit]).fetchall()
