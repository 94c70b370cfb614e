"""The demo of a council, on the terminal."""

import json

import pytest

pytestmark = pytest.mark.slow


def test_the_demo_revises_a_claim_blocks_a_draft_and_signs_the_next(box):
    out = box.cli("demo", "council", cwd=box.root).out

    (record,) = (box.root / "tmp").glob("agister-demo-*/home/runs/*/record.json")
    (council,) = json.loads(record.read_text())["councils"]
    assert [draft["signed"] for draft in council["drafts"]] == [False, True]
    assert not any(member["absences"] for member in council["members"])
    story = ["are scripted", "ben challenges", "ada revises", "It is agreed", "cy: block"]
    places = [out.index(words) for words in (*story, "Draft 2 is signed", "Keep `?page=`")]
    assert places == sorted(places)
    assert not box.home.exists()
