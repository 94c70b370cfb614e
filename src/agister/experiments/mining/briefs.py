"""Turn a commit's message into a brief and a name that give no key to search for the fix by."""

import re
from collections.abc import Callable, Collection

from agister.common.files import plain_text
from agister.common.text import tidy

_TERSE_WORDS = 12
_NAME_LENGTH = 40

_TRAILER = re.compile(
    r"(?i)(?:[a-z]+(?:-[a-z]+)*-(?:by|to|on|id|url|with|bug|issue|commit)|cc|link|refs?|bug|issue|pr"
    r"|ticket|jira|reviewers?|reviewed by|differential revision|pull request(?: resolved)?) ?: .*"
    r"|\(cherry picked from commit \w+\)|This reverts commit \w+\.?"
)
_LAST_TRAILER = re.compile(r"\w+(?:-\w+)+: .*")  # any other, if the last paragraph has only such
_MARKDOWN_LINK = re.compile(r"\[([^\]\n]+)\]\(\w+://[^\s)]+\)")
# An address that stands for none in particular is part of what the change is about.
_MADE_UP_HOST = r"(?:localhost|127\.0\.0\.1|(?:[\w-]+\.)*example\.(?:com|org|net))(?![\w-]|\.\w)"
_LINK = (
    rf"<?\b(?:https?://(?!{_MADE_UP_HOST})|www\.(?!{_MADE_UP_HOST})|git(?:hub|lab)\.com/)"
    r"""[^\s<>)`'"]*[^\s<>)`'".,;:]>?"""
)
_NUMBER = (
    r"(?:\b(?:pull request|merge request|PR|MR|issue|bug|ticket)s? ?[#!]?"
    r"|\b(?:GH|bpo)-|(?:\b[\w.-]{1,100}/[\w./-]{1,100}|(?<![\w&]))[#!])[1-9]\d*\b"
)
_STANDARDS = "UTF|SHA|ISO|RFC|AES|PEP|IEEE|CRC|UCS|RSA|HTTP|TLS|BASE"
_TICKET = rf"(?-i:\b(?!(?:{_STANDARDS})-)[A-Z]{{2,10}}-\d{{2,}}(?:-\d+)?\b)"
_KEY = re.compile(f"{_LINK}|{_NUMBER}|{_TICKET}", re.IGNORECASE)
_HEX = re.compile(r"(?i)(?:-\d+-g|(?<![0-9a-z]))(?!ed25519\b)([0-9a-f]{7,64})(?![0-9a-z])")

_GAP = "\0"  # where a key was; no commit message holds one
_LEAD = r"(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see(?: also)?|related(?: to)?|part of)"
_SEVERAL = re.compile(rf"(?:commits? )?{_GAP}(?:(?:[,;]? |,? and |\.\.\.?|[,/]){_GAP})*")
_MENTION = rf"(?:{_LEAD}:? )?{_GAP}"
_LEFTOVERS = (
    rf" ?[(\[]{_MENTION}(?:[,;] {_MENTION})*[)\]]:?",
    rf"(?:^[-*]? ?|(?<=[.;,] ))(?:\[\d+\]:? )?{_MENTION}(?:[,;] {_MENTION})*(?:[.:]|$)",
    rf"(?: (?:in|by|from|at|of|since))? ?{_GAP}",
)


def brief_of(message: str, is_commit: Callable[[str], bool]) -> str:
    """Return the message without its trailers, links, hashes and numbers of pull requests."""

    def without_hash(found: re.Match[str]) -> str:
        is_mixed = not (found[1].isdigit() or found[1].isalpha())
        return _GAP if is_mixed or is_commit(found[1]) else found[0]

    text = _MARKDOWN_LINK.sub(r"\1", _without_trailers(tidy(plain_text(message))))
    lines = _HEX.sub(without_hash, _KEY.sub(_GAP, text)).split("\n")
    kept = (line for line in map(_close_gaps, lines) if line is not None)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _without_trailers(message: str) -> str:
    subject, *body = message.strip().split("\n")
    last = message.strip().rpartition("\n\n")[2].split("\n")
    if len(last) <= len(body) and all(map(_LAST_TRAILER.fullmatch, last)):
        body = body[: -len(last)]
    return "\n".join([subject, *(line for line in body if not _TRAILER.fullmatch(line.strip()))])


def _close_gaps(line: str) -> str | None:
    """Remove the words that only led to a key. Return None if the line had no others."""
    if _GAP not in line:
        return line
    line = _SEVERAL.sub(_GAP, line)
    for leftover in _LEFTOVERS:
        line = re.sub(leftover, "", line, flags=re.IGNORECASE)
    return line.strip().rstrip(",;") if re.search(r"\w", line) else None


def is_terse(brief: str) -> bool:
    return len(brief.split()) < _TERSE_WORDS


def task_name(brief: str, taken: Collection[str]) -> str:
    """Name a task by the first words of its brief."""
    words = "-".join(re.findall(r"[a-z0-9]+", brief.partition("\n")[0].lower().replace("'", "")))
    if len(words) > _NAME_LENGTH:
        words = words[: _NAME_LENGTH + 1].rpartition("-")[0]
    stem = words if words[:1].isalpha() else f"task-{words}".rstrip("-")
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
