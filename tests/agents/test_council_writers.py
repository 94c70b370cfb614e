"""Real CLIs write side by side for a coding council, in forks and in a sandbox, with no setting."""

import threading

import pytest

from support.councils import agent, council_of, result, said, seat, step, vote
from support.real.agents import Codex

pytestmark = pytest.mark.slow


def test_each_shell_is_confined_and_both_changes_arrive(claude, box, server, programs):
    (box.bin / "node").unlink()  # each of the two links it
    clis = {"ada": claude, "ben": Codex(box, server, programs)}
    members = [
        {"name": "cy", "role": "chair", "agent": "a"},
        {"name": "ada", "agent": "claude"},
        {"name": "ben", "agent": "codex"},
    ]
    seat(box, members=members, mode="coding", guardrails={"debate": {"enabled": False}})
    plan = said(steps=[step("one", "ada"), step("two", "ben")])
    box.settings(
        {
            "agents/a.yaml": agent("cy", {"*/plan/*": plan}),
            "verifies/repo.yaml": {"command": "true"},
        }
    )
    outside, added = box.repo / "outside", {"moves": [], "citations": []}
    replies = {
        name: [
            cli.shell(f"touch {outside}; echo {name} > {name}.txt"),
            cli.structured(result()["answer"] | added),
            cli.structured(vote("sign")["answer"] | added),
        ]
        for name, cli in clis.items()
    }
    scripted, lock = server.reply_to, threading.Lock()

    def reply_to(request):
        scripted(request)
        with lock:
            return replies["ada" if "messages" in request.body else "ben"].pop(0)

    server.reply_to = reply_to

    done = box.run()

    assert done.json["files_changed"] == ["ada.txt", "ben.txt"]
    assert not outside.exists()
    assert [member["absences"] for member in council_of(done)["members"]] == [[], [], []]
    for name in ("one/ada", "two/ben"):
        call = done.calls[f"c/execute/{name}"]
        assert call["workspace"]
        assert call["sandbox"]
