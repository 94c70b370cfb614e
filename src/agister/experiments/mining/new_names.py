"""Find what a commit's tests expect that only its fix could tell an agent."""

import re
from pathlib import PurePosixPath

from agister.experiments.bundle import Bundle
from agister.experiments.model import Files

_MAX_NAMES = 30
_COMMENT = re.compile(r'(?m)^[ \t]*(?:#(?!define)|//|/?\*).*|[ \t](?:#|//) .*|"""(?s:.*?)"""')
_NAME = re.compile(r"(?<![\w-])--[a-z][\w-]+|(?<![\w\\])[A-Za-z_]\w{2,}")
_QUOTED = re.compile(r""""([^"\n]*)"|'([^'\n]*)'""")
_MESSAGE = re.compile(r"(?=.*\w\w \w)[^`\\]{6,80}")
# A name counts where the fix defines it or makes it a key, an option or a parameter.
_DEFINED = (
    r"\b(?:def|class|function|func|fn|const|let|var|type|struct|enum|trait|interface|define)"
    r"\*? +(?:\([^)\n]*\) *)?{0}\b|[\"']{0}[\"']"
    r"|(?:^|[\n{{(,.])[ \t]*{0}\??(?: *=(?!=)|:)"
    r"|\b(?:def|function|func|fn)\b[^\n]*[(,] *{0}\b|(?<![\w.]){0}\([^\n]*\) *\{{"
)
# A test's own variable or helper only happens to be named as one of the fix's, which is a hint.
_BOUND = r"(?m)^[ \t]*(?:(?:const|let|var) +)?{0} :?= |\b(?:def|function) +{0}\b"
_PASSED_ON = r"[.\"']{0}\b|\b{0}(?:=(?!=)|:)|\bimport\b.*\b{0}\b|\{{[^}}\n]*\b{0}\b"


def new_names(
    bundle: Bundle, base: Files, fixed: Files, tests: list[str], code: list[str], brief: str
) -> list[str]:
    """Return the names and messages that tests and fix share, and that base and brief lack."""
    written = [path for path in code if path in fixed]
    tested, fix = (_source(bundle, fixed, paths) for paths in (tests, written))
    modules = {PurePosixPath(path).stem for path in written if path not in base}
    in_fix = set(_NAME.findall(fix))
    names = [
        name
        for name in dict.fromkeys(_NAME.findall(tested))
        if name in modules or (name in in_fix and _is_interface(name, fix, tested))
    ]
    quoted = dict.fromkeys(double or single for double, single in _QUOTED.findall(tested))
    messages = [text for text in quoted if _MESSAGE.fullmatch(text) and text in fix]
    known = (bundle.read_blob(file.digest).decode(errors="replace") for file in base.values())
    unknown = [*names, *messages]
    for text in (brief, *base):
        unknown = [each for each in unknown if not _has(text, each)]
    for text in known:
        if not (unknown := [each for each in unknown if not _has(text, each)]):
            break
    return unknown[:_MAX_NAMES]


def with_names(brief: str, names: list[str]) -> str:
    listed = ", ".join(f"`{name}`" for name in names)
    return f"{brief}\n\nThe tests expect these new names and texts: {listed}." if names else brief


def _is_interface(name: str, fix: str, tested: str) -> bool:
    def found(pattern: str, text: str) -> bool:
        return bool(re.search(pattern.format(re.escape(name)), text))

    return found(_DEFINED, fix) and (not found(_BOUND, tested) or found(_PASSED_ON, tested))


def _source(bundle: Bundle, files: Files, paths: list[str]) -> str:
    texts = (bundle.read_blob(files[path].digest).decode(errors="replace") for path in paths)
    return "\n".join(_COMMENT.sub("", text) for text in texts if "\0" not in text)


def _has(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
