"""Find the same sentence in two files, with the opposite sense or another value."""

import re
from collections import defaultdict
from collections.abc import Iterator

from agister.common.text import one_line
from agister.guards.instructions import rules
from agister.guards.instructions.markdown import Sentence
from agister.guards.instructions.reading import File
from agister.guards.report import Issue

_NEGATION = re.compile(r"\b(?:never|do not|don['\u2019]t|must not|should not)\b")
_EMPHASIS = re.compile(r"\b(?:always|must|should|please|you|important)\b")
_VALUE = re.compile(r"\b(?:npm|pnpm|yarn|bun|tabs|spaces|single|double|\d+(?:\.\d+)*)\b")
# A number is compared only where it is a rule, and not a count or a date.
_RULE = re.compile(r"\b(?:use|indent\w*|length|width|limit|max\w*|min\w*|least|most|requires?)\b")

_Sense = tuple[bool, tuple[str, ...]]  # whether it forbids, and its values


def conflicts(source: File, other: File) -> Iterator[Issue]:
    theirs = _statements(source)
    for topic, senses in _statements(other).items():
        # A file that says both has cases, which the other may share.
        if len(senses) != 1 or len(theirs.get(topic, ())) != 1:
            continue
        [(sense, ours)], [(their_sense, their)] = senses.items(), theirs[topic].items()
        if not _are_opposed(sense, their_sense):
            continue
        is_same_case = (ours.heading.lower(), ours.lead) == (their.heading.lower(), their.lead)
        rule = rules.CONFLICT if is_same_case else rules.MAY_DISAGREE
        quoted = one_line(ours.text, 120), one_line(their.text, 120)
        message = f'says "{quoted[0]}", but {source.path} says "{quoted[1]}"'
        fix = f"keep one of the two; the other is at {source.path}:{their.line}"
        yield rule.at(other.path, ours.line, message, fix)


def _are_opposed(first: _Sense, second: _Sense) -> bool:
    if first[1] == second[1]:
        return first[0] != second[0]
    return not first[0] and not second[0]  # two things can both be forbidden


def _statements(file: File) -> dict[str, dict[_Sense, Sentence]]:
    found: dict[str, dict[_Sense, Sentence]] = defaultdict(dict)
    for sentence in file.outline.sentences:
        if _NEGATION.search(f"{sentence.heading} {sentence.lead}".lower()):
            continue  # its sense is the reverse of its words
        text, negations = _NEGATION.subn("", sentence.text.lower())
        values = tuple(_VALUE.findall(text)) if _RULE.search(text) else ()
        words = re.findall(
            r"\w+(?:[./-]\w+)*", _EMPHASIS.sub("", _VALUE.sub("_", text) if values else text)
        )
        if len(words) > 1 and negations < 2:
            found[" ".join(words)].setdefault((bool(negations), values), sentence)
    return found
