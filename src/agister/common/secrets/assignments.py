"""Find the values in a text that are assigned to a secret's name, in time linear in the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agister.common.secrets.credentials import (
    JUDGED,
    MARK,
    SHORTEST,
    has_letters_and_digits,
    is_credential,
    is_made_of_words,
    is_prose,
    kind_of,
    repeats_its_name,
    words_of,
)

Span = tuple[int, int]

_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "cookie", "_pat")
_GAP = r"(?>[ \t]|\x1b\[[\d;]{0,16}m){0,40}+"  # a program may colour what it prints
_QUOTE = r"""\\{0,3}["']"""
# It starts with a word in each of its cases, since a search for literals is by far the quickest.
_NAME_AND_SIGN = (
    "(?:" + "|".join(case for hint in _HINTS for case in (hint, hint.title(), hint.upper())) + ")"
    rf"[\w-]{{0,40}}+(?P<between>(?:(?:{_QUOTE}\]?)?(?:"
    rf""",?\s{{1,40}}+[+]?\s{{0,40}}+"?value"?:"""  # a list of names and values
    rf"|:{_GAP}[\w&.\[\]<>|? ]{{1,40}}? =(?= {_QUOTE})"  # a declaration with a type
    rf"|{_GAP}(?:=>|[:?]?=(?![=~])|:(?!:))"
    rf")|>|[ ](?![-=:])|{_QUOTE},(?= ?{_QUOTE})){_GAP})"
    # A formatter puts a long value on the next line.
    r"""(?:[(\\]?(?:\r?\n|\\n)[-+]?[ \t]{1,40}+(?=["'][^\s"']{8,200}+["'](?! ?:)))?"""
)
# A call that takes a name and then its value, up to the name.
_SETTER = r"""(?i)\b(?:define|setenv|putenv|setproperty|setdefault|put|set)\( ?\\?["'][\w.]*$"""
_TAKES_A_VALUE = ("ENV ", "#define ")  # after these, a space stands between a name and its value
_OPENING = r"""[rbuf]{0,2}(`|\"\"\"|'''|\\{0,3}["'])"""
_BARE_LETTER = r"""[^\s"'`\\\x1b]|\\(?![nrt"'\\])|["'`](?=\w)"""
_LINE_START = r"[-+ ]{0,2}[ \t]*(?:- |export )?"
_LINE_END = r"[ \t]*(?:\r?\n|\\n|\Z| #)"
_PHRASE = rf"[^\W\d_]++(?> [\w!$&'-]++)++(?={_LINE_END})"
_CODE = r"[&*!@:]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*"


class _Assignment(NamedTuple):
    """A secret's name, and what stands around it."""

    name: str
    before: str  # the end of its line, up to the name
    between: str
    start: int  # of the value

    @property
    def is_variable(self) -> bool:
        return self.name.isupper() and self.between == "="

    @property
    def starts_line(self) -> bool:
        return bool(re.fullmatch(_LINE_START, self.before))


def secret_spans(text: str) -> Iterator[Span]:
    """Yield where each such value starts and ends, in order, and without its quotes."""
    at, search = 0, re.compile(_NAME_AND_SIGN).search
    while found := search(text, at):
        at = found.start("between")
        if (site := _assignment_at(text, found)) and (span := _value(text, site)):
            yield span
            at = span[1]


def _assignment_at(text: str, found: re.Match[str]) -> _Assignment | None:
    end, between = found.span("between")[0], found["between"]
    line = text[max(end - 120, 0) : end].rpartition("\n")[2]
    if between.isspace() and not any(word in line for word in ("--", *_TAKES_A_VALUE)):
        return None  # the usual case: a word in a sentence
    line = re.sub(r"\x1b\[[\d;]*m", "", line.rpartition("\\n")[2])
    name = re.split(r"[^\w-]", line[::-1], maxsplit=1)[0][::-1]
    before, flag, name = line[: -len(name.lstrip("-"))], name.startswith("--"), name.lstrip("-")
    if between.isspace() and not (flag or before.endswith(_TAKES_A_VALUE)):
        return None
    if between.rstrip().endswith(",") and not re.search(_SETTER, before):
        return None
    if between.startswith(">") and not before.endswith("<"):
        return None
    return _Assignment(name, before, between, found.end()) if kind_of(name) else None


def _value(text: str, site: _Assignment) -> Span | None:
    if site.between.startswith(">"):
        found = re.compile(r"[^<>\n]*+(?=</)").match(text, site.start)
        return found.span() if found and is_credential(site.name, found[0]) else None
    if opening := re.compile(_OPENING).match(text, site.start):
        span = _quoted(text, site, opening[1], opening.end())
        head = text[span[0] : span[1]] if span else ""
        return None if _is_computed(site, opening[0], head) else span
    if block := re.compile(r"[|>][+-]?[ \t]*\r?\n").match(text, site.start):
        return _block(text, site, block.end())
    return _bare(text, site)


def _quoted(text: str, site: _Assignment, quote: str, start: int) -> Span | None:
    if len(quote) < 3 and re.compile(r"[\s),;\]}]|[+.] ?\$?[a-z_]+ ?[+.),]|\Z").match(text, start):
        return None  # the quote closes a text, as in input("Password: ")
    mark = re.escape(quote)
    letter = rf"(?:(?!{mark})[^\\\n]|(?!{mark})\\.|(?!{mark})\\)"
    if quote == "'":
        letter = rf"(?:{letter}|''|'\\''|'\"'\"')"  # how YAML, SQL and shells put one inside
    closed = None
    if quote in ('"""', "'''") or site.is_variable:
        closed = re.compile(rf"(?>{letter}|\n){{0,8192}}+(?={mark}(?![\w$]))").match(text, start)
    found = closed or re.compile(rf"(?>{letter})*+").match(text, start)
    assert found
    is_secret = is_credential(site.name, found[0], is_variable=site.is_variable)
    return found.span() if is_secret else None


def _is_computed(site: _Assignment, opening: str, value: str) -> bool:
    """Whether it is an f-string, a template, a regular expression or a shell's command."""
    if opening == "`":
        return site.is_variable or "${" in value
    return ("f" in opening and "{" in value) or ("r" in opening and bool({"\\", "["} & {*value}))


def _block(text: str, site: _Assignment, start: int) -> Span | None:
    """Find the value of YAML's `name: |`: the lines indented more, after any + or - of a patch."""
    if not site.starts_line or ":" not in site.between or kind_of(site.name) == "maybe":
        return None
    indent = rf"[-+ ]{{{len(site.before)}}}[ ]++"
    lines = rf"{indent}(\S[^\r\n]*+(?>\r?\n{indent}[^\r\n]*+)*+)"
    found = re.compile(lines).match(text, start)
    return found.span(1) if found and is_credential(site.name, found[1], is_variable=True) else None


def _bare(text: str, site: _Assignment) -> Span | None:
    start = site.start
    if site.between.endswith(":") and not _is_whole_line_and_generated(text, site):
        return None  # as in `arn:secret:name`
    if re.match(rf"{_QUOTE}[ ]?:", site.between) or site.before.endswith("#define "):
        return None  # a value of JSON or code that is no text
    if scheme := re.compile(r"(?:Bearer|Basic|[Tt]oken) (?=\S)").match(text, start):
        start = scheme.end()
    head = text[start : start + JUDGED]
    if not (value := _word(head, site, 0)):
        return None
    phrase = site.starts_line and not scheme and re.match(_PHRASE, head)
    if phrase and _is_passphrase(site, phrase[0]):
        return start, start + phrase.end()
    if not _is_literal(site, value, head[len(value) :]):
        return None
    if not is_credential(site.name, value, is_variable=site.is_variable):
        return None
    return start, start + len(_word(text, site, start))


def _is_whole_line_and_generated(text: str, site: _Assignment) -> bool:
    """Whether the line is `password:a8f3k29d`, as a properties file may have it."""
    value = re.compile(rf"[^\s:\\]{{1,{JUDGED}}}+(?={_LINE_END})").match(text, site.start)
    if not value or not site.starts_line:
        return False
    return has_letters_and_digits(value[0]) and not is_made_of_words(value[0])


def _word(text: str, site: _Assignment, start: int) -> str:
    """Return an unquoted value, up to the next part of a query, connection string or list."""
    if site.before.endswith(("?", "&")):
        end = "&"
    elif site.is_variable:
        end = "(?!)"
    else:
        end = "[;&,][A-Za-z_]{2,32}+=" + ("" if site.starts_line else "|[,;}]")
    found = re.compile(rf"(?>(?!{end})(?:{_BARE_LETTER}))*+").match(text, start)
    before, mark, rest = (found[0] if found else "").rpartition(MARK)
    return before + mark + rest.rstrip(",;" if site.is_variable and site.starts_line else ",;)}]>.")


def _is_passphrase(site: _Assignment, phrase: str) -> bool:
    if site.is_variable:
        return kind_of(site.name) != "maybe"
    is_setting = site.between == ": " and kind_of(site.name) == "password"
    return is_setting and len(phrase) >= SHORTEST and not is_prose(phrase)


def _is_literal(site: _Assignment, value: str, after: str) -> bool:
    """Whether an unquoted value is text, as in a settings file, and is not code."""
    code = re.match(_CODE, value)
    rest = value[code.end() :] if code else value
    if code and rest.startswith(("(", "[", "<", "{", "!(")):
        is_call = re.search(r"[)\]>}]|[(\[{]$", rest + after[:40].partition("\n")[0])
        return not is_call and (site.is_variable or has_letters_and_digits(code[0]))
    if not code or rest not in ("", "!", "?", ":"):
        is_bracketed = value.startswith(("(", "[", "{", "/", "<")) and not site.is_variable
        return not is_bracketed or (has_letters_and_digits(value) and value[0] == "/")
    name = re.sub(r"\?\.|::|->", ".", code[0].lstrip("&*!@:$"))
    if not is_made_of_words(name):  # but `Ed25519PrivateKey` is a type
        return site.is_variable or not re.search(r"[a-z\d](?:_key|_token|Key|Token)$", name)
    return _is_a_word_as_text(site, name, after)


def _is_a_word_as_text(site: _Assignment, value: str, after: str) -> bool:
    """Whether a value that could be a name in code, such as `swordfish`, is text here."""
    words = words_of(value)
    is_related = len(words) > 1 and any(map(kind_of, (*words, f"a {words[-1]}")))
    is_related &= not value[-2:].isdigit()  # `MySecret123` is no name in code
    if site.is_variable:
        return not (after.startswith((",", ")")) and ("." in value or is_related))
    if "." in value or is_related or (after.startswith((",", ")")) and "_" in value):
        return False
    if has_letters_and_digits(value):
        return not (site.between == " = " and repeats_its_name(site.name, value))
    if site.before.endswith(("?", "&", "--", "ENV ")) and not site.between.isspace():
        return True
    if site.name.isupper() and site.between == ": ":
        return site.starts_line and bool(re.match(_LINE_END, after)) and value.islower()
    if kind_of(site.name) != "password" or len(words) > 1:
        return False
    if site.between == "=":
        return not after.startswith((",", ")"))
    return site.between == ": " and site.starts_line and bool(re.match(_LINE_END, after))
