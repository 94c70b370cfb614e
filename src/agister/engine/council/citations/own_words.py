"""The words that a member sent to get a source. A search page or an agent may only repeat them."""

from urllib.parse import parse_qsl, unquote

from agister.engine.council.citations.quotations import folded
from agister.engine.council.helpers.family import Family
from agister.record.council import Source
from agister.runtimes.coerce import as_dict

_SEARCH_FIELDS = ("q", "query", "s", "search")
_FEWEST_WORDS = 4  # fewer are a subject, which a real passage may well name


def own_words(family: Family, source: Source) -> list[str]:
    """List the queries and messages that led to a source, and the phrases in its URL.

    A sub-council's source has another number in its parent, but the same digest.
    """
    phrases, moves = [], [move for made in family.moves for move in made]
    for move in moves:
        if source.digest and any(each.digest == source.digest for each in move.adds.sources):
            if task := move.arguments.get("task_id"):  # the agent was told more, earlier
                told = (m for m in moves if as_dict(m.result).get("task_id") == task)
                phrases += [each.arguments.get("message", "") for each in told]
            phrases += [move.arguments.get(name, "") for name in ("query", "message")]
            path, _, query = move.arguments.get("url", "").partition("#")[0].partition("?")
            names = (("", unquote(part)) for part in path.split("/") if "." not in part)
            parts = [*parse_qsl(query), *names]
            phrases += [text for name, text in parts if name in _SEARCH_FIELDS or " " in text]
    return list(filter(str.strip, phrases))


def is_echo(quotation: str, phrases: list[str]) -> bool:
    quoted = _plain(quotation)
    return any(
        quoted in phrase or (phrase in quoted and len(phrase.split()) >= _FEWEST_WORDS)
        for phrase in map(_plain, phrases)
    )


def _plain(text: str) -> str:
    return " ".join(folded(text).casefold().replace('"', " ").split())
