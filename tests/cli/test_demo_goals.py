import signal
from urllib.parse import urlsplit

import httpx
import pytest

pytestmark = pytest.mark.slow


def test_the_demo_of_goals_fixes_a_finding_and_merges_three_branches(box):
    done = box.cli("demo", "goals", cwd=box.root)

    (home,) = (box.root / "tmp").glob("agister-demo-*/home")
    goals = box.cli("--home", home, "goals", "list", "--all", "--json").json
    assert "The agent is scripted" in done.out
    assert "finding: Punctuation stays in the slug (slugs.py)" in done.out
    assert [goal["status"] for goal in goals] == ["done"] * 3
    kinds = [[round["kind"] for round in goal["rounds"]] for goal in goals]
    assert kinds == [["request"], ["request", "recovery", "rebase"], ["request", "rebase"]]
    assert "re.findall" in box.git("show", "main:slugs.py", cwd=home.parent / "repo")
    assert not box.home.exists()


def test_the_served_demo_of_goals_leaves_them_in_review_and_links_to_the_board(box):
    started = box.start("demo", "goals", "--serve", "--port", 0, env={"AGISTER_TOKEN": "demo"})
    lines = (line.decode().strip() for line in started.process.stdout)
    link = urlsplit(next(line for line in lines if line.startswith("http://")))

    address, headers = f"http://{link.netloc}/api/v1/goals", {"Authorization": "Bearer demo"}
    goals = httpx.get(address, headers=headers, trust_env=False, timeout=60).json()["goals"]
    assert link.query.endswith("next=/goals")
    assert [goal["status"] for goal in goals] == ["review"] * 3
    started.process.send_signal(signal.SIGINT)
    started.finish(0)


def test_a_scripted_demo_refuses_the_flags_that_it_cannot_honour(box):
    assert "always scripted" in box.cli("demo", "goals", "--agent", "claude", code=64).err
    assert "leave out --serve" in box.cli("demo", "gate", "--serve", code=64).err
    assert "leave out --serve" in box.cli("demo", "pr", "--serve", code=64).err
    assert not list((box.root / "tmp").iterdir())
