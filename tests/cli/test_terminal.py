"""Questions and warnings, as a person sees them."""

from support.box import wait_for
from support.control import ask, await_event, command, workflow
from support.fakes.claude_turns import gate
from support.terminal import terminal

WARNING = "warning: agent a reports no cost, so the cost limit cannot hold it"


def test_an_approval_asks_in_place_and_warnings_show_at_once(box):
    box.agent("a", f"{gate('go')}; echo ok")
    gates = [{"node": node, "approve": f"Is {node} fine?"} for node in ("code", "docs", "rest")]
    workflow(box, ask("n"), *gates, command("never"), max_cost_usd=1)
    with terminal(box, 120) as screen:
        wait_for(lambda: screen.shows(WARNING))
        screen.type("y typed too early")
        wait_for(lambda: screen.shows("too early"))
        (box.notes / "go").touch()
        wait_for(lambda: screen.shows(r"\[code\] Is code fine\?\s+Approve\?"))
        screen.type("perhaps")
        wait_for(lambda: screen.shows(r"perhaps\s+\[code\] Is code fine\?\s+Approve\?"))
        screen.type("Yes, reads well")
        wait_for(lambda: screen.shows(r"\[code\] approved: reads well[\s\S]*Is docs fine"))
        box.cli("runs", "approve", "last")
        wait_for(lambda: screen.shows(r"\n\[docs\] approved[\s\S]*Is rest fine\?\s+Approve\?"))
        screen.type("n too long")
        assert screen.finish() == 1
        assert screen.shows(r"\(rejected\): the approval was rejected: too long")
        assert screen.raw.count(WARNING) == 1
        assert not screen.shows("never")


def test_a_quiet_run_shows_a_warning_once_and_before_it_ends(box):
    box.one_call(f"{gate('go')}; echo ok", max_cost_usd=1)
    started = box.start("run", "w", "--quiet")
    assert started.process.stderr.readline().decode() == f"{WARNING}\n"
    await_event(box, "TURN_STARTED")
    (box.notes / "go").touch()
    assert started.finish(0).err == ""
    assert box.cli("runs", "watch", "last").out.count(WARNING) == 1
