import json


def test_the_demo_repairs_reviews_and_judges_with_no_agent_installed(box):
    done = box.cli("demo", cwd=box.root)

    assert "scripted" in done.out
    assert "+    return (len(items) + size - 1) // size" in done.out
    assert "Try next" in done.out
    assert not box.home.exists()
    paths = box.root.glob("tmp/agister-demo-*/home/runs/*/record.json")
    records = {r["workflow"]: r for r in (json.loads(path.read_text()) for path in paths)}
    (implement,) = records["implement_default"]["calls"]
    assert [attempt["run"]["passed"] for attempt in implement["attempts"]] == [False, True]
    assert implement["runtime"] == "scripted"
    review = records["code_review"]
    assert {call["step"] for call in review["calls"]} == {"correctness", "tests", "design", "judge"}
    assert review["result"]["output"]["verdict"] == "approve"
    assert all(record["run_id"] in done.out for record in records.values())
