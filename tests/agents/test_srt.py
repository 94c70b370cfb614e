"""The sandbox of macOS, as far as Linux can show it: srt runs on both."""

import os
import shutil
from pathlib import Path

import pytest

from agister.supervisor.confinement import SandboxError
from support.box import AGISTER, write
from support.confined import Place, echo_server
from support.confined_endings import check_a_signal_and_a_missing_program, check_a_stop
from support.real.agents import say


@pytest.fixture
def place(tmp_path, monkeypatch, programs):
    srt = Path(os.environ["AGISTER_TEST_CACHE"], "srt/node_modules/.bin/srt")
    monkeypatch.setenv("AGISTER_SANDBOX_TOOL", str(srt))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)  # CI runs these as root and as nobody
    return Place(tmp_path.resolve())


def test_it_holds_files_and_the_network(place):
    (place.work / "secret").write_text("s")
    with echo_server() as server, echo_server() as other:
        allowed = ["echo 1 > made", 'echo 1 > "$TMPDIR/made"', f"curl -sf 127.0.0.1:{server.port}"]
        denied = [
            *("cat ~/key", "grep s secret", "echo 1 > .git/config", "echo 1 > vendor/lib/.git"),
            *("mv vendor moved", f"curl -sf 127.0.0.1:{other.port}"),
            f"curl -sf --noproxy '*' 127.0.0.1:{other.port}",
        ]
        succeeded = place.succeeding(
            allowed + denied,
            hidden=[place.home, place.work / "secret"],
            domains=[f"localhost:{server.port}"],
        )

    assert succeeded == allowed
    assert place.refused == [("127.0.0.1", other.port)]
    assert sorted(each.name for each in place.work.iterdir()) == [
        ".git",
        "made",
        "secret",
        "vendor",
    ]


def test_a_whole_run_implements_and_passes_its_check(box, server, agent, monkeypatch):
    srt = Path(os.environ["AGISTER_TEST_CACHE"], "srt/node_modules/.bin/srt")
    box.env["AGISTER_SANDBOX_TOOL"] = str(srt)
    for name in ("bwrap", "socat", "rg", "curl"):
        (box.bin / name).symlink_to(shutil.which(name))
    if os.geteuid() == 0:  # whom srt refuses
        as_user = [shutil.which("unshare"), "--map-user=1000", "--map-group=1000"]
        monkeypatch.setattr("support.box.AGISTER", [*as_user, *AGISTER])
    write(agent.user, {".ssh/id_ed25519": "DUMMY-PRIVATE-KEY"})
    agent.own_process(
        sandbox=True,
        session="resumable",
        workspace={"access": "read-write"},
        tools={"require": ["process.execute"]},
        verify={"command": "test -e second && ! cat ~/.ssh/id_ed25519", "max_attempts": 2},
    )
    with echo_server() as other:
        attempts = f"touch first {box.notes}/planted; cat ~/.ssh/id_ed25519"
        first = agent.shell(f"{attempts}; curl -s 127.0.0.1:{other.port}")
        server.script(first, say("FIRST-ANSWER"), agent.shell("touch second"), say("Done."))

        done = box.run()

    assert done.json["files_changed"] == ["first", "second"]
    assert done.call["plan"]["enforced"]
    assert [attempt["run"]["passed"] for attempt in done.call["attempts"]] == [False, True]
    assert "FIRST-ANSWER" in server.requests[-1].text
    assert not (box.notes / "planted").exists()
    assert "DUMMY-PRIVATE-KEY" not in "".join(request.text for request in server.requests)
    assert not other.seen
    assert [event["port"] for event in done.events("HOST_REFUSED")] == [other.port]


def test_endings_are_exact(place):
    check_a_stop(place)
    check_a_signal_and_a_missing_program(place)


def test_what_it_cannot_hold_is_refused(place, monkeypatch):
    for folder in ("a[1]", ".git/inner"):
        (place.work / folder).mkdir()
    for fields, words in (
        ({"memory": 10**9}, "limit on memory"),
        ({"pids": 100}, "limit on pids"),
        ({"readable": [place.work / "a[1]"]}, "as a pattern"),
        ({"writable": [place.work, place.work / ".git/inner"]}, "writable inside"),
    ):
        with pytest.raises(SandboxError, match=words):
            place.run("touch ran", **fields)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(SandboxError, match="cannot confine root"):
        place.run("touch ran")
    assert not (place.work / "ran").exists()
