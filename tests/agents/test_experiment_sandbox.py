"""A real CLI in an experiment goes on in its own session, and can read no other."""

import os
import shutil
import tempfile
from pathlib import Path

from support.box import AGISTER, write
from support.experiments import NAME, SETTINGS, layer, task, tiny_repository, write_experiment
from support.real.agents import say


def test_codex_under_srt_finds_neither_the_repository_nor_its_other_sessions(
    box, server, codex, monkeypatch
):
    srt = Path(os.environ["AGISTER_TEST_CACHE"], "srt/node_modules/.bin/srt")
    box.env["AGISTER_SANDBOX_TOOL"] = str(srt)
    for name in ("bwrap", "socat", "rg"):
        (box.bin / name).symlink_to(shutil.which(name))
    if os.geteuid() == 0:  # whom srt refuses
        as_user = [shutil.which("unshare"), "--map-user=1000", "--map-group=1000"]
        monkeypatch.setattr("support.box.AGISTER", [*as_user, *AGISTER])
    base = tiny_repository(box)
    process = SETTINGS["processes/solve.yaml"] | {
        "session": "resumable",
        "tools": {"require": ["process.execute"]},
        "verify": {"command": "grep 42 answer.txt", "max_attempts": 2},
    }
    layer(box, {"processes/solve.yaml": process})
    variants = {"codex": {"workflow": "solve", "agents": {"*": "codex"}}}
    write_experiment(box, [task(base)], variants, sandbox=True)
    write(sessions := codex.user / ".codex/sessions", {"old.jsonl": "HIDDEN-SESSION"})
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="agister-test-") as elsewhere:
        box.git("worktree", "add", "-q", "--detach", f"{elsewhere}/linked")
        write(Path(elsewhere), {"linked/answer.txt": "HIDDEN-ANSWER", "other": "SHOWN-FILE"})
        search = codex.shell(
            f'grep -rhE "(HIDDEN|SHOWN)-[A-Z]" {elsewhere} "$CODEX_HOME"/sessions/'
        )
        server.script(search, say("FIRST-ANSWER"), codex.shell("echo 42 >answer.txt"), say("Done."))

        report = box.cli("experiment", "run", NAME, "--json").json

    assert (report["variants"]["codex"]["passed"], report["within_reach"]) == (1, False)
    seen = server.requests[-1].text
    words = ("FIRST-ANSWER", "SHOWN-FILE", "HIDDEN-ANSWER", "HIDDEN-SESSION")
    assert [word in seen for word in words] == [True, True, False, False]
    assert [path.name for path in sessions.iterdir()] == ["old.jsonl"]
    assert not list(box.home.rglob("rollout-*"))
