"""The packages of tests/projects/published.txt, which `fetch-published` unpacks."""

import os
import shutil
from pathlib import Path

LIST = Path(__file__).parents[2] / "projects" / "published.txt"


def published_for(guard):
    """Name the folders of the packages that a guard is tried on."""
    rows = [line.split() for line in LIST.read_text().splitlines() if line[:1].isalpha()]
    return [
        f"{kind}-{name}-{version}".replace("@", "").replace("/", "-")
        for kind, name, version, size, *guards in rows
        if guard in guards and (os.environ.get("AGISTER_TEST_PUBLISHED") or size) == size
    ]


def stage_published(box, cache, folder):
    """Put a package's files in the box's repository. `cache` is the fixture of that name."""
    source = cache.parent / "published" / folder
    shutil.copytree(source, box.repo, symlinks=True, dirs_exist_ok=True)
    box.git("add", "--all", "--force", "--intent-to-add")
