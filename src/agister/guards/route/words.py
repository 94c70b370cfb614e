"""Find whole words and phrases in a prompt, in any case."""

import re
import unicodedata

# Scripts that put no space between words, so that a term may begin or end anywhere in them.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = re.compile(rf"[^\W_{_UNSPACED}]")
_WORD = re.compile(rf"{_LETTER.pattern}+")
_BETWEEN = r"[\s_-]+"
_COMMON = """
    a about add after all also an and any anything are as ask asks at be because been before being
    between both but by can change code could create do does doing done each either etc even every
    existing file files fix for from get give had has have help helps how i if in include includes
    including into is it its just like make may me mention mentions more most must my need needs new
    no not of on one only or other our out over please project repo repository request requests
    same set should skill skills so some such task tasks than that the their them then there these
    they this those through to too trigger triggers two under up update us use used user users uses
    using via want wants was way we were what when whenever where whether which while who why will
    with within without work working works would write you your
"""
_COMMON_WORDS = frozenset(_COMMON.split())


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def has_term(folded_text: str, term: str) -> bool:
    """Whether the text has the term as whole words. A final `*` stands for the rest of a word."""
    term = folded(term).strip()
    stem = term.rstrip("*")
    start = f"(?<!{_LETTER.pattern})" if _LETTER.match(stem) else ""
    end = f"(?!{_LETTER.pattern})" if _LETTER.match(term[-1:]) else ""
    parts = re.split(r"(?<=[^\s_-])[\s_-]+(?=[^\s_-])", stem)
    body = _BETWEEN.join(map(re.escape, parts))
    return parts[0] in folded_text and bool(re.search(start + body + end, folded_text))


def telling_words(text: str) -> dict[str, str]:
    """Return the words that say what a text is about, each under its form without an ending."""
    words = (word for word in dict.fromkeys(_WORD.findall(folded(text))) if len(word) > 1)
    return {_stem(word): word for word in words if word not in _COMMON_WORDS and not word.isdigit()}


def _stem(word: str) -> str:
    """Give `release`, `releases`, `released` and `releasing` one form."""
    word = re.sub(r"(?<=..)ies$", "y", word)
    word = re.sub(r"(?<=..[^s])s$", "", word)
    return re.sub(r"(?<=....)(?:ing|ed|e)$", "", word)
