"""What package.json, tsconfig.json and the tools' configuration say of modules' names."""

import json
import re
from collections.abc import Iterator
from typing import Any

from agister.guards.impact.graph import keys
from agister.guards.impact.graph.keys import Facts, folder_of, joined, upwards
from agister.guards.impact.graph.script_source import (
    BUILD_FOLDERS,
    BUILD_OR_SOURCE_FOLDERS,
    STRING,
    specifier_keys,
    without_ending,
)

Aliases = Iterator[tuple[str, str]]

JSON_FILE = re.compile(r"(?:package|[jt]sconfig.*|deno)\.jsonc?")
TOOL_FILE = re.compile(
    r"(?:jest|vitest|vite|webpack|babel|ava|karma|playwright|svelte)[\w.-]*\.(?:conf|workspace).*"
    r"|\.mocharc.*|\.babelrc.*|bunfig\.toml"
)
_NOT_JSON = re.compile(r'("(?>[^"\\]+|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_LAST_COMMA = re.compile(r",(?=\s*+[\]}])")
_ALIAS = re.compile(
    r"""(?:find: *)?(?<![\w@~#$^/-])([\w@~#$^/-]++)(?:\(\.[*+]\)\$?)?["']?(?::|, *replacement:)"""
    r"""\s*+(?:[\w.]+\([^"'\n]{,60})?["']([^"'\n]{1,200})["']"""
)
_WORD = re.compile(r"(?:<rootDir>)?[\w@./-]+")


def json_facts(path: str, text: str) -> Facts:
    """Read a file that may have comments and last commas, as tsconfig.json may."""
    try:
        fields = _table(json.loads(_LAST_COMMA.sub("", _NOT_JSON.sub(r"\1", text))))
    except (ValueError, RecursionError):
        return Facts()  # its own tools cannot read it either
    folder = folder_of(path)
    aliases = [*_compiler(folder, fields)]
    for name, targets in _table(fields.get("imports")).items():
        for target in _texts(targets):
            aliases += _mapped(name, folder, target)
    if not path.rpartition("/")[2].startswith(("tsconfig", "jsconfig")):
        aliases += _package(folder, fields)
    return Facts(aliases=aliases)


def tool_facts(path: str, text: str, facts: Facts) -> Facts:
    """Add the aliases and set-up files in the configuration of a test runner or a bundler."""
    folder = folder_of(path)
    # A folder that it names, as `src`, is where to look and not something that each test reads.
    facts.wants = {key for key in facts.wants if "." in key or not key.startswith(keys.NAME)}
    is_script = path.endswith(keys.SCRIPT_ENDINGS)
    words = [found[1] for found in STRING.findall(text)] if is_script else _WORD.findall(text)
    facts.aliases += [*_tool_aliases(folder, text), *_set_up(folder, words)]
    facts.aliases.append((keys.SCRIPT_PATH + without_ending(path), keys.SCRIPT_SETUP + folder))
    return facts


def _compiler(folder: str, fields: dict[str, Any]) -> Aliases:
    options = _table(fields.get("compilerOptions"))
    bases = [joined(folder, base) for base in _texts(options.get("baseUrl"))]
    for base in bases:
        yield from _mapped("*", base, "*")
    if not bases:  # one that is inherited is taken to be a usual one
        bases = [*upwards(folder), joined(folder, "src")] if "extends" in fields else [folder]
    for name, targets in _table(options.get("paths")).items():
        for base in bases:
            for target in _texts(targets):
                yield from _mapped(name, base, target.replace("${configDir}", "."))


def _package(folder: str, fields: dict[str, Any]) -> Aliases:
    everything = keys.SHIPPED + joined(folder, "*")
    yield from _mapped("*", folder, "*")
    yield from _mapped("*", folder, "src/*")
    # Which sources make which built file is not known, so each may depend on all of them.
    for name in _texts(fields.get("name")):
        yield everything, keys.PACKAGE + name
    for name in BUILD_FOLDERS:
        yield everything, keys.BUILT + joined(folder, name)
    for name in BUILD_OR_SOURCE_FOLDERS:
        yield keys.SHIPPED + joined(folder, "src/*"), keys.BUILT + joined(folder, name)
    for main in _texts([fields.get(field) for field in ("main", "module", "source")]):
        yield from ((k, keys.SCRIPT_PATH + folder) for k in specifier_keys(f"./{main}", folder))
    programs = fields.get("bin")
    if isinstance(programs, str):
        programs = {name.rpartition("/")[2]: programs for name in _texts(fields.get("name"))}
    for name, program in _table(programs).items():
        for file in _texts(program):
            yield from ((k, keys.COMMAND + name) for k in specifier_keys(f"./{file}", folder))
    runners = [fields.get(name) for name in ("jest", "mocha", "ava")]
    yield from _tool_aliases(folder, json.dumps(runners))
    scripts = " ".join(_texts(_table(fields.get("scripts")).get("test")))
    preloaded = re.findall(r"(?:-r|--require|--import|--file)[ =](\S+)", scripts)
    yield from _set_up(folder, [*_texts(runners), *preloaded])


def _tool_aliases(folder: str, text: str) -> Aliases:
    for name, target in _ALIAS.findall(text):
        name = name.lstrip("^").rstrip("/$")
        target = target.removeprefix("<rootDir>").removesuffix("$1")
        yield from _mapped(name, folder, target)
        yield from _mapped(f"{name}/*", folder, f"{target}/*")


def _set_up(folder: str, words: list[str]) -> Aliases:
    for word in words:
        if "*" not in word and ("/" in word or word.endswith(keys.SCRIPT_ENDINGS)):
            path = joined(folder, without_ending(word.removeprefix("<rootDir>")))
            # A folder, such as that of an alias, is no set-up file, though it may have an index.
            if path != folder and path.rpartition("/")[2] != "src":
                yield keys.SCRIPT_PATH + path, keys.SCRIPT_SETUP + folder


def _mapped(name: str, folder: str, target: str) -> Aliases:
    if name.endswith("/"):  # as an import map writes a folder
        name, target = f"{name}*", f"{target}*"
    source = keys.SCRIPT_PATH + joined(folder, without_ending(target))
    yield source, keys.SPECIFIER + without_ending(name)


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> Iterator[str]:
    """Yield the strings in a JSON value, at any depth."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, list | dict):
            waiting += item.values() if isinstance(item, dict) else item
