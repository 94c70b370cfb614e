"""What a JavaScript or TypeScript file imports and names.

Imports are looked for in the whole text. Telling code from strings takes a parser for each dialect
(JSX, regular expressions, Vue), and a wrong guess would hide an import; this way only adds one.
"""

import re
from collections.abc import Iterator

from agister.guards.impact.graph import keys
from agister.guards.impact.graph.keys import Facts, folder_of, joined, upwards
from agister.guards.impact.graph.strings import named_in
from agister.guards.test_names import is_test_path

BUILD_FOLDERS = ("dist", "build", "out")
BUILD_OR_SOURCE_FOLDERS = ("lib", "es", "esm", "cjs")

STRING = re.compile(r"""(["'`])((?>[^"'`\\\n]+|\\.){,300}+)\1""")
_COMMENT_LINE = re.compile(
    r"^[ \t]*+(?://(?!/ *<reference)|\* (?!as\b)(?!from\b)(?!.*\*/)).*", re.M
)
_GAP = r"(?>\s+|/\*.{,200}?\*/|//.*)*+"
_STATIC = re.compile(rf"""(?:from|import|reference path=){_GAP}(["'])([^"'\n]{{1,300}})\1""")
_CALL = re.compile(
    r"(?<![\w$])(import\.meta\.glob\w*|require\.context|require\.resolve|require|import"
    r"|(?:jest|vi)\.(?:\w*[mM]ock\w*|\w+Actual)|proxyquire|esmock)(?:<[^()\n]{,200}>)?\s*+\("
    rf"""{_GAP}(\[)?\s*+(?:(["'`])([^"'`\n]{{,300}})\3{_GAP}([,)])?|(\)))?"""
)
_ENDING = re.compile(r"(?:\.d)?\.(?:[cm]?[jt]s|[jt]sx|vue|svelte|astro|json)$")
_ALIAS_MARK = re.compile(r"^(?:[@~#$]+/?|/)")
_RUNS = ("child_process", "execa", "Worker(", "Deno.Command", "Bun.spawn", "import.meta.url")
_BROWSER_DRIVERS = ("@playwright/test", "playwright", "puppeteer", "selenium-webdriver")
_LISTS = ("readdir", "glob")


def script_facts(path: str, text: str) -> Facts:
    text = _COMMENT_LINE.sub("", text)
    folder, facts, is_test = folder_of(path), Facts(), is_test_path(path)
    specifiers = {found[1] for found in _STATIC.findall(text)}
    for call, is_list, _, name, ended, is_empty in _CALL.findall(text):
        start = re.split(r"\$\{|[*{]", name)[0]
        if call == "require.context":
            facts.wants.add(keys.SCRIPTS_IN + joined(folder, name))
        elif ended and start == name:
            specifiers.add(name)
        elif start.startswith(".") and not is_list:
            facts.wants.add(keys.SCRIPTS_IN + joined(folder, folder_of(start)))
        elif not is_empty and call.startswith(("import", "require")):
            facts.doubt = keys.COMPUTED
    strings = {found[1] for found in STRING.findall(text)} - specifiers
    runs = is_test or bool(facts.doubt) or any(word in text for word in _RUNS)
    if runs:  # given to a helper that loads or starts it
        specifiers.update(string for string in strings if string.startswith(("./", "../")))
    for specifier in specifiers:
        facts.wants.update(specifier_keys(specifier, folder))
    lists = is_test and any(word in text for word in _LISTS)
    facts.wants.update(named_in(strings, folder, runs=runs, lists=lists))
    if is_test and (specifiers.intersection(_BROWSER_DRIVERS) or "cy.visit(" in text):
        facts.doubt = "tests the app through a browser"
    if is_test:
        facts.wants.update(keys.SCRIPT_SETUP + above for above in upwards(folder))
    return facts


def without_ending(path: str) -> str:
    """Drop a module's ending, since `./a.js` may mean a.ts, and `./a` either."""
    return _ENDING.sub("", path)


def specifier_keys(specifier: str, folder: str) -> Iterator[str]:
    name = without_ending(specifier.rpartition("!")[2].partition("?")[0])
    if name.startswith("."):
        path = joined(folder, name)
        yield keys.SCRIPT_PATH + path
        for above in upwards(path):
            is_output = above.rpartition("/")[2] in (*BUILD_FOLDERS, *BUILD_OR_SOURCE_FOLDERS)
            if is_output and not f"{folder}/".startswith(f"{above}/"):
                yield keys.BUILT + above
    elif not name.startswith("node:"):
        yield keys.SPECIFIER + name.rstrip("/")
        yield keys.SPECIFIER + _ALIAS_MARK.sub("", name)  # by custom, `@/a` and `~/a` are src/a
        yield keys.PACKAGE + "/".join(name.split("/")[: 1 + name.startswith("@")])
