"""A stored research council, with its moves, sources and report, opens whole and is reused."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.stored import within

SAMPLE = Path(__file__).parents[1] / "fixtures/councils-v2"


@pytest.mark.slow
def test_every_call_and_source_is_taken_though_the_site_is_gone(box):
    shutil.copytree(SAMPLE / "home", box.home)
    stream = (SAMPLE / "repository.fast-export").read_bytes()
    importing = ["git", "fast-import", "--quiet", "--force"]
    subprocess.run(importing, input=stream, cwd=box.repo, env=box.env, check=True)
    box.git("reset", "-q", "--hard")
    (folder,) = box.home.glob("runs/*")
    stored = json.loads((folder / "record.json").read_text())
    assert within(stored, box.cli("runs", "show", "last").json) == stored
    assert "intact" in box.cli("runs", "verify", "last").out

    done = box.cli("run", "--reuse", "last", "--json")

    assert len(done.calls) == len(stored["calls"]) > 20
    assert [step for step, call in done.calls.items() if not call["reused_from"]] == []
    for was, now in zip(stored["councils"], done.record["councils"], strict=True):
        assert within(was, now) == was
