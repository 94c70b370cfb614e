"""The demo of a `best_of`, on the terminal."""

import json
import shlex

import pytest

pytestmark = pytest.mark.slow


def test_the_demo_drops_a_broken_try_and_judges_two_and_the_other_can_be_taken(box):
    done = box.cli("demo", "best", cwd=box.root)

    (scratch,) = (box.root / "tmp").glob("agister-demo-*")
    (record,) = scratch.glob("home/runs/*/record.json")
    (selection,) = json.loads(record.read_text())["selections"]
    assert [each["verdict"] for each in selection["tries"]] == [
        "failed",
        "passed",
        "won",
        "duplicate",
    ]
    assert f"{selection['tries'][2]['label']} does it in place" in done.err
    assert "+    return (len(items) + size - 1) // size" in done.out
    assert not (scratch / "repo/maths.py").exists()
    assert not box.home.exists()

    (advice,) = (line for line in done.out.splitlines() if "runs apply" in line)
    box.cli(*shlex.split(advice, comments=True)[1:], cwd=box.root)

    assert (scratch / "repo/maths.py").exists()
    assert not (scratch / "repo/test_page_count.py").exists()
