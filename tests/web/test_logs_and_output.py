"""Logs on a run's page, the output of running programs, and the cost of a goal at work."""

import re
from html import unescape

import pytest

from agister.common.log_text import failure_in, line_around, plain
from support.box import wait_for
from support.control import WRITER, ask, command, workflow
from support.delivery.goals import PLAN, set_up_goals
from support.web.run_pages import words
from support.web.server import serving

GATE = 'until [ -e "$NOTES/{}" ]; do sleep 0.02; done'
SECRET = "swordfish-4471-swordfish"
LONG = r"seq 30000; printf '\033[31mFAILED\033[0m <b>\n'; seq 30001 60000; exit 1"


@pytest.mark.parametrize(
    ("log", "line"),
    [
        ("t[ERROR] PASSED\nt[FAIL] PASSED\nERROR retry\nt_b FAILED\n1 failed", "t_b FAILED"),
        ("ok 1 - FAIL is a word\nnot ok 2 - sum\n", "not ok 2 - sum"),
        ("x XFAIL\na.c:3: error: no x\nmake: failed", "a.c:3: error: no x"),
        ("3 passed, 0 failed\n\x1b[2K10%\x1b[1G50%\r\x1b[1mLink failed\x1b(B\r\n", "Link failed"),
        ("test_error_path ok\n0 failed\n", None),
    ],
)
def test_the_surest_sign_of_a_failure_is_found(log, line):
    text = plain(log)
    found = failure_in(text)
    assert (found and text[slice(*line_around(text, found[1]))]) == line


@pytest.mark.slow
def test_a_failure_in_the_middle_of_a_long_log_is_shown_whoever_printed_it(box):
    box.agent("a", "echo x >> x.txt; echo ok")
    box.program("long", LONG)
    check = {"command": "long", "max_attempts": 1}
    nested = {"parallel": {"steps": [command("tests", "echo warning >&2; long")]}}
    workflow(box, {"node": "all", **nested}, name="command")
    workflow(box, ask("edit", verify=check, **WRITER), name="verify")
    workflow(box, ask("edit", **WRITER), name="setup")
    tries = {"steps": [ask("edit", **WRITER)], "count": 2, "verify": {"command": "true"}}
    workflow(box, {"node": "best", "best_of": tries}, name="tries")
    box.settings({"goals.yaml": {"setup": "long"}})
    box.commit()
    runs = [
        box.run(workflow="command", code=None),
        box.run("--worktree", workflow="setup", code=None),
        box.run(workflow="tries", code=None),
        box.run(workflow="verify", code=None),
    ]
    assert runs[0].error["message"].endswith(": FAILED <b>")
    with serving(box) as server:
        for done in runs:
            page = server.pages.get(f"/runs/{done.id}").text
            assert page.count("\n30000\n<mark>FAILED &lt;b&gt;</mark>\n30001\n") == 1, done.error
            before = page.partition("<mark>")[0]
            assert " open" in re.findall(r"<details[^>]*>", before)[-1]
            assert page.count("\n59999\n60000\n") == 1
            assert "\n45000\n" not in page
            link = re.search(r'and the end. <a href="(.*?)"', page)[1]
            assert "\n30000\nFAILED <b>\n" in server.pages.get(unescape(link)).text


@pytest.mark.slow
def test_running_output_is_bounded_and_never_holds_a_part_of_a_secret(box):
    halves = f"printf 'ready\\n{SECRET[:15]}'; {GATE.format(1)}; echo {SECRET[15:]}"
    coloured = rf"printf '{SECRET[:9]}\033[1m{SECRET[9:]}\na.py ..F'"
    assigned = r"printf 'DB_PASSWORD=Tr0ub4dor99\nAPI_KEY=Dr4wnOver77\rworking\n'"
    far_apart = f"{assigned}; seq 50000; echo as Tr0ub4dor99 Dr4wnOver77"
    box.program("loud", f"{far_apart}; {halves}; {coloured}; {GATE.format(2)}")
    box.agent("a", "echo x >> x.txt; echo ok")
    check = {"command": f"echo checking; {GATE.format(3)}"}
    workflow(box, command("loud", "loud"), ask("edit", verify=check, **WRITER))
    box.settings({"goals.yaml": {"setup": f"echo preparing; {GATE.format(0)}"}})
    box.commit()
    started = box.start("run", "w", "--worktree", env={"MY_TOKEN": SECRET})
    with serving(box) as server:

        def printed(end, **query):
            def found():
                outputs = server.api.get("/runs/last/output", params=query).json().get("outputs")
                return outputs and outputs[0]["text"].endswith(end) and outputs[0]

            return wait_for(found)

        assert printed("preparing\n")["kind"] == "setup"
        (box.notes / "0").touch()
        output = printed("ready\n", step="loud")
        assert output["text"].endswith("50000\nas [REDACTED] [REDACTED]\nready\n")
        assert (output["kind"], output["cut"]) == ("stdout", True)
        assert len(output["text"]) <= 20_000 < output["bytes"]
        assert server.api.get("/runs/last/output?step=edit").json() == {"outputs": []}
        (box.notes / "1").touch()
        printed("ready\n[REDACTED]\n[REDACTED]\na.py ..F")
        (file,) = box.home.glob("active/*/output/*.json")
        assert "swordfish" not in file.read_text()
        (box.notes / "2").touch()
        assert printed("checking\n")["kind"] == "verify"
        (box.notes / "3").touch()
        started.finish(0)
        assert server.api.get("/runs/last/output").json() == {"outputs": []}


@pytest.mark.slow
def test_a_goal_counts_a_turn_under_way_and_one_that_was_cut_off(box):
    box.agent("slow", GATE.format("never"))
    bindings = {"implement": {"enter": [{"skill": "implement", "agent": "slow"}]}}
    set_up_goals(box, {"plan": [PLAN | {"cost_usd": 0.25}]}, bindings=bindings)
    goal = box.cli("goals", "add", "Write").out.strip()
    worker = box.start("goals", "work")
    with serving(box) as server:

        def state():
            return server.api.get(f"/goals/{goal}").json()

        wait_for(lambda: (now := state())["status"] == "implement" and now["spending_runs"])
        for path in ("/goals", f"/goals/{goal}"):
            assert "at least $0.25, still spending" in words(server.pages.get(path).text)
        worker.process.kill()
        wait_for(lambda: not state()["spending_runs"])
        assert (state()["cost"]["usd"], state()["cost"]["known_usd"]) == (None, 0.25)


@pytest.mark.slow
def test_an_exec_shows_its_output_without_its_values_and_a_lost_one_keeps_it(box):
    script = f'echo "colour $SHADE" >&2; {GATE.format("never")}'
    started = box.start("exec", "--env", "SHADE=vermilion", "--", "sh", "-c", script)
    wait_for(lambda: list(box.home.glob("active/*/output/*.json")))
    started.process.kill()
    started.process.wait()
    with serving(box) as server:
        server.wait_for_status("last", "lost")
        page = words(server.pages.get("/runs/last").text)
    assert "stderr 17 bytes when the run was lost colour [REDACTED]" in page


@pytest.mark.slow
def test_changes_say_that_they_hold_the_edits_made_before_a_continue(box):
    box.agent("a", "echo x >> x.txt; echo ok")
    workflow(box, ask("edit", **WRITER), command("check", "test -e mine.txt"))
    box.commit()
    failed = box.run(code=1)
    box.files({"mine.txt": "by hand\n"})
    box.cli("runs", "resume", failed.id, "--allow-dirty")
    with serving(box) as server:
        before, after = (
            words(server.pages.get(f"/runs/{name}?step=.").text) for name in (failed.id, "last")
        )
    assert "x.txt" in before
    assert "made by hand" not in before
    assert "mine.txt" in after
    assert "made by hand before it was continued" in after
