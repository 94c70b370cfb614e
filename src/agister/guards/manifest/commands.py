"""Find a repository's commands by reading its files. Nothing is run."""

import re
import shlex
from collections.abc import Iterator

from agister.guards.manifest.model import Command
from agister.guards.manifest.rules import NO_SUCH_PATH
from agister.guards.manifest.sources import Sources
from agister.settings.files import Ref

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_NPM_EVENTS = ("install", "uninstall", "prepare", "publish", "publishOnly", "pack", "version")
_NAME = r"[A-Za-z0-9][\w./-]*"
_MAKE_RULE = re.compile(rf"({_NAME}(?: +{_NAME})*) *::?(?![:=])([^#=]*)(?:#(#?)(.*))?")
_JUST_RECIPE = re.compile(r"@?([A-Za-z][\w-]*)(?: +[^:]*)?:(?!=).*")


def commands_of(sources: Sources) -> list[Command]:
    finders = (_checks, _programs, _npm_scripts, _make_targets, _just_recipes, _declared)
    by_id = {command.id: command for finder in finders for command in finder(sources)}
    return sorted(by_id.values(), key=lambda command: command.id)


def _command(name: str, path: str, command: str, about: str = "", *docs: str) -> Command:
    return Command(
        id=f"command:{name}", name=name, description=about, path=path, command=command, docs=docs
    )


def _declared(sources: Sources) -> Iterator[Command]:
    for name, each in sources.rules.manifest.commands.items():
        for index, path in enumerate(each.docs):
            if not sources.tree.exists(path):
                fix = "name a file that git does not ignore, from the repository's root"
                field = ("commands", name, "docs", index)
                sources.report(NO_SUCH_PATH, field, f"{path} is not in the repository", fix)
        docs = filter(sources.tree.exists, each.docs)
        yield _command(name, sources.rules_file, each.command, each.description, *docs)


def _checks(sources: Sources) -> Iterator[Command]:
    for name in sources.settings.names("verify"):
        if document := sources.document(Ref("verify", name)):
            check, path = document.value, document.sources[0].path
            about = check.description or "A check that an agent's work must pass."
            yield _command(f"verify-{name}", path, check.command.strip(), about)


def _keys(sources: Sources, path: str, *keys: str) -> list[str]:
    value = sources.value(path, *keys)
    return [name for name in value if name] if isinstance(value, dict) else []


def _programs(sources: Sources) -> Iterator[Command]:
    """List the programs that installing the project puts on PATH."""
    tables = (
        ("pyproject.toml", "project", "scripts"),
        ("pyproject.toml", "tool", "poetry", "scripts"),
        ("package.json", "bin"),
    )
    found = [(path, name) for path, *keys in tables for name in _keys(sources, path, *keys)]
    package = sources.value("package.json", "name")
    if isinstance(sources.value("package.json", "bin"), str) and isinstance(package, str):
        found.append(("package.json", package.rpartition("/")[2]))
    for path, name in found:
        yield _command(name, path, shlex.quote(name), "A program that the project installs.")


def _npm_scripts(sources: Sources) -> Iterator[Command]:
    names = _keys(sources, "package.json", "scripts")
    automatic = {f"{when}{name}" for when in ("pre", "post") for name in (*names, *_NPM_EVENTS)}
    declared = str(sources.value("package.json", "packageManager")).partition("@")[0]
    locked = (tool for file, tool in _LOCK_FILES.items() if file in sources.tree.files)
    tool = declared if declared in ("npm", *_LOCK_FILES.values()) else next(locked, "npm")
    for name in names:
        if name not in automatic and name not in ("install", "prepare") and name[0].isalnum():
            yield _command(f"{tool}-{name}", "package.json", shlex.join((tool, "run", name)))


def _lines(sources: Sources, *names: str) -> Iterator[tuple[str, str, str]]:
    """Yield the first file's path with each of its lines, and the line above that."""
    for path in [name for name in names if name in sources.tree.files][:1]:
        text = re.sub(r"(?ms)^define .*?(?:^endef|\Z)", "", sources.text(path))
        lines = text.replace("\\\n", " ").split("\n")
        yield from ((path, line, above) for above, line in zip(["", *lines], lines, strict=False))


def _make_targets(sources: Sources) -> Iterator[Command]:
    """List the targets meant to be typed: the phony ones, and those with a `##` comment."""
    lines = list(_lines(sources, "GNUmakefile", "makefile", "Makefile"))
    declared = (re.match(r"\.PHONY *:([^#]*)", line) for _, line, _ in lines)
    phony = {name for found in declared if found for name in found[1].split()}
    listed: dict[str, Command] = {}
    for path, line, above in lines:
        if rule := _MAKE_RULE.fullmatch(line):
            about = rule[4] if rule[3] else above[3:] if above.startswith("## ") else ""
            for name in rule[1].split():
                if about or (name in phony and name not in listed):
                    listed[name] = _command(f"make-{name}", path, f"make {name}", about)
    yield from listed.values()


def _just_recipes(sources: Sources) -> Iterator[Command]:
    about, is_private = "", False
    for path, line, _ in _lines(sources, "justfile", "Justfile", ".justfile"):
        if line.startswith("["):  # attributes stand between a recipe and its comment
            is_private |= bool(re.search(r"[\[ ,]private[\],]", line))
            continue
        if (recipe := _JUST_RECIPE.fullmatch(line)) and not is_private:
            yield _command(f"just-{recipe[1]}", path, f"just {recipe[1]}", about)
        about, is_private = line[2:] if line.startswith("# ") else "", False
