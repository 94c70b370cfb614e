"""Judge from the words around a name whether the text claims that it exists here and now."""

import re

from agister.guards.instructions.markdown import Mention


def _words(*choices: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![\w-])(?:{'|'.join(choices)})(?![\w-])")


_EXAMPLE = r"e\.g\.?|eg|examples?|for instance|such as|like|suppose|imagine|hypothetical|bad|wrong"
_ELSEWHERE = (
    r"(?:upstream|downstream|sibling|(?:an)?other|separate) (?:repo\w*|projects?)|"
    r"upstream(?! \w)|(?:inside|in|on) (?:the|a) (?:\w+ )?(?:container|server|host|vm)|"
    r"(?:consum|target|user|generated|scaffolded)[\w'\u2019]* (?:repo\w*|projects?|apps?)|"
    r"(?:the|in) (?!this |the |current |same |whole )[^\s]+ repo(?:sitory)?(?! root)"
)
_OTHER_TIME = (
    r"removed|deleted|renamed|moved|replaced|retired|gone|former(?:ly)?|previously|used to|was|"
    r"were|old|legacy|deprecated|obsolete|no longer|planned|future|todo|not yet|"
    r"(?:does not|doesn['\u2019]t|do not|don['\u2019]t) exist|"
    r"(?:if|when|where) (?:\S+ ){0,3}(?:exists?|present|available|installed)"
)
_NOT_HERE = _words(_EXAMPLE, _ELSEWHERE, _OTHER_TIME)
_NOT_HERE_AFTER = _words(_ELSEWHERE, _OTHER_TIME)
_DENIED = re.compile(
    r"(?i)(?:\b(?:no|not|never|avoid|without|instead of|rather than)|n['\u2019]t)"
    r"(?: (?:use|using|run|running|call|add|have|commit|check in|an?|the))*\W*(?:or\W+)?$"
)
_MADE_LATER = _words(
    r"(?:re)?(?:creat|generat|produc|writ|sav|stor|plac|nam)(?:e|es|ed|ing)|written|add|adding|"
    r"new|put|emits?|outputs?|copy|copied|becomes?|will|would|optional(?:ly)?|(?:git)?ignored|"
    r"untracked|local(?:ly)?|at runtime|cached?|artifacts?|(?:re)?built|compiled|served|"
    r"(?:logs?|results|reports?|plans|notes|screenshots) (?:go|goes|land|end up)|belongs? in|"
    r"(?:each|every) (?:\w+ ){1,2}(?:has|have|needs|gets|contains)"
)
_OTHER_LANGUAGE = re.compile(
    r"(?<![\w.-])(?:de|em|um|uma|para|el|la|los|una|en|le|les|une|dans|und|der|ein|eine|het|een|di)"
    r"(?![\w-])"
)
_PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(?:foo|bar|baz|qux|xx+|xyz|abc|yyyy|n{3,}|my|your|some|something|example|"
    r"name|new|specific|path/to)(?![a-z])|\.\.\.|…|"
    r"(?<!\d)1\.2\.3\b|[/_-](?:title|topic|slug|description)\.\w+$|^(?-i:[A-Z_]+)$|"
    r"(?-i:(?<![A-Za-z])(?:[Mm]y|[Yy]our|Some|New|Foo|Example)[A-Z]|[a-z]Name\b|\b[XYN]\b)|"
    r"[/_](?:file|filename|module|feature|x)\.\w+$"
)


def is_qualified(mention: Mention) -> bool:
    """Whether the name is given as an example, as gone, as forbidden, or as another project's."""
    return bool(
        _NOT_HERE.search(f"{mention.setting}\n{mention.before}")
        or _NOT_HERE_AFTER.search(mention.after)
        or _DENIED.search(mention.before[-60:])
    )


def may_be_made_later(mention: Mention) -> bool:
    return bool(_MADE_LATER.search(f"{mention.setting}\n{mention.before} {mention.after}"))


def is_placeholder(name: str) -> bool:
    return bool(_PLACEHOLDER.search(name))


def is_english(mention: Mention) -> bool:
    """Whether the words above can be looked for."""
    text = f"{mention.before} {mention.after}"
    return all(map(str.isascii, filter(str.isalpha, text))) and not _OTHER_LANGUAGE.search(text)
