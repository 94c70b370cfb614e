"""The guide stays short, the index is whole, and the docs name only files and flags that exist."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
SOURCE = ROOT / "src/agister"


def test_the_guide_has_at_most_9000_words():
    words = sum(len(page.read_text().split()) for page in DOCS.glob("guide/**/*.md"))
    assert 0 < words <= 9000


def test_the_index_lists_every_page():
    linked = set(re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text()))
    pages = {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")}
    assert pages - linked == {"README.md"}


def test_each_flag_in_an_agister_command_exists():
    sections = (DOCS / "reference/commands.md").read_text().split("\n## `")[1:]
    flags = {text.partition("`")[0]: set(re.findall(r"`(--[a-z-]+)", text)) for text in sections}
    unknown = []
    for page in (ROOT / "README.md", *DOCS.rglob("*.md")):
        for command, known in flags.items():
            below = [name.removeprefix(command) for name in flags if name.startswith(f"{command} ")]
            own = "".join(rf"(?!{name}\b)" for name in below)
            for rest in re.findall(rf"{command}{own} ([^`|&#\n]*)", page.read_text()):
                used = set(re.findall(r"(?<!\S)--[a-z-]+", rest.partition("-- ")[0]))
                unknown += [(page.name, command, f) for f in used - known - {"--help", "--home"}]
    assert unknown == []


def test_each_source_path_exists_and_holds_the_name_given_with_it():
    """The internals write a path from src/agister/ or the root, and a name in it as `path:name`."""
    tops = "|".join([*(p.name for p in SOURCE.iterdir() if p.is_dir()), "tests", "tools", "src"])
    pattern = rf"`((?:{tops})/[\w./-]*|[\w/]+\.py)(?::([\w.]+))?`"
    named = [
        m for page in DOCS.glob("internals/*.md") for m in re.findall(pattern, page.read_text())
    ]
    missing = []
    for path, name in named:
        files = [folder / path for folder in (SOURCE, ROOT) if (folder / path).exists()]
        definitions = [
            rf"(?m)(def|class) {word}\b|^\s*{word}( =|:)" for word in name.split(".") if word
        ]
        if not files or not all(re.search(d, files[0].read_text()) for d in definitions):
            missing.append((path, name))
    assert named
    assert not missing, missing
