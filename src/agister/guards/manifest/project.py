"""Find a project's name, description, address and documents.

None comes from the folder's name or a remote, as those differ between clones.
"""

import re
from collections.abc import Iterable, Iterator

from agister.common.path_patterns import matches
from agister.guards.manifest.model import FILES, Entry
from agister.guards.manifest.rules import BAD_URL, NO_SUCH_PATH
from agister.guards.manifest.sources import Sources

_PACKAGE_TABLES = (
    ("pyproject.toml", "project"),
    ("pyproject.toml", "tool", "poetry"),
    ("package.json",),
    ("Cargo.toml", "package"),
    ("composer.json",),
)
_USUAL_DOCS = {
    "README.md": "What the project is.",
    "README.rst": "What the project is.",
    "AGENTS.md": "Instructions for coding agents.",
    "CLAUDE.md": "Instructions for Claude Code.",
    "GEMINI.md": "Instructions for Gemini CLI.",
    "CONTRIBUTING.md": "How to contribute.",
    "SECURITY.md": "How to report a vulnerability.",
    "docs/README.md": "The index of the documentation.",
    "docs/index.md": "The index of the documentation.",
}
_GITHUB = re.compile(r"(?:git\+)?https://github\.com/(?!sponsors/)([\w-]+/[\w.-]+?)(?:\.git)?/?")
_HTTPS = re.compile(r"https://[\w.-]+(?::\d+)?(?:/[\w.~%@+=/-]*)?", re.ASCII)


def name_of(sources: Sources) -> str:
    name = sources.rules.manifest.name or _package_field(sources, "name")
    return name or _title(sources.text("README.md")) or "This repository"


def description_of(sources: Sources) -> str:
    return sources.rules.manifest.description or _package_field(sources, "description")


def url_of(sources: Sources) -> str | None:
    """Return the address that a file's path is appended to."""
    if (url := sources.rules.manifest.url) is not None:
        if _HTTPS.fullmatch(url):
            return url.rstrip("/") + "/"
        message = "url is not an https address, or it has a login, a query or a space"
        sources.report(BAD_URL, ("url",), message, "write it as https://example.com/files/")
        return None
    named = [sources.value("package.json", "repository", "url")]
    named.append(_package_field(sources, "repository"))
    if isinstance(urls := sources.value("pyproject.toml", "project", "urls"), dict):
        for word in ("repo", "source", "code", "github", "home"):
            named += [url for label, url in urls.items() if word in label.lower()]
    found = next(filter(None, (_GITHUB.fullmatch(str(each)) for each in named)), None)
    return f"https://raw.githubusercontent.com/{found[1]}/HEAD/" if found else None


def docs_of(sources: Sources) -> Iterator[Entry]:
    tree, seen = sources.tree, set(FILES)
    for path in (*_USUAL_DOCS, *_chosen_docs(sources)):
        if (real := tree.resolve(path)) and real in tree.files and real not in seen:
            seen.add(real)  # a link's own address would serve only the name of its target
            title = _title(sources.text(real)) if real.endswith(".md") else ""
            name = path if path in _USUAL_DOCS else title or path
            yield Entry(
                id=f"doc:{path}", name=name, description=_USUAL_DOCS.get(path, ""), path=real
            )


def _chosen_docs(sources: Sources) -> Iterable[str]:
    for index, pattern in enumerate(sources.rules.manifest.docs):
        if not (paths := sorted(path for path in sources.tree.files if matches([pattern], path))):
            message, fix = f"no file of the repository fits {pattern}", "mend it, or remove it"
            sources.report(NO_SUCH_PATH, ("docs", index), message, fix)
        yield from paths


def _package_field(sources: Sources, field: str) -> str:
    values = (sources.value(*table, field) for table in _PACKAGE_TABLES)
    return next((value for value in values if isinstance(value, str) and value.strip()), "")


def _title(text: str) -> str:
    """Return the first top heading before any code, less its badges and tags."""
    found = re.search(r"(?m)^# +(.{1,500})", text.partition("```")[0])
    return re.sub(r"\[?!\[.*|<[^>]*>", "", found[1]).strip(" #") if found else ""
