"""Where `tests/support/forge/install` put the programs and GitHub's descriptions."""

import os
from pathlib import Path

FOLDER = Path(os.environ.get("AGISTER_TEST_FORGE") or Path(__file__).parents[3] / ".cache/forge")


def installed(name):
    path = FOLDER / name
    assert path.exists(), f"{path} is missing; `make test-forge` installs it"
    return path
