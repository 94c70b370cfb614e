"""`experiment run`: its report, its refusals, faults and the cost limit."""

import shlex

import pytest

from agister.notifications.inbox import Inbox
from agister.notifications.watcher import Watcher
from agister.record.store import Store
from support.advice import command_in
from support.experiment_runs import (
    WRITER,
    ask,
    checkouts,
    logged,
    program,
    receipts,
    run,
    scores,
    workflows,
)
from support.experiments import (
    NAME,
    layer,
    scripted,
    task,
    tiny_experiment,
    tiny_repository,
    write_experiment,
)

FIX = "echo 42 > answer.txt"


def by_agent(*names):
    return {name: {"workflow": "solve", "agents": {"*": name}} for name in names}


def test_each_attempt_is_graded_once_and_leaves_the_user_alone(box):
    tiny_experiment(box)
    layer(box, {"graders/check.sh": ". /dev/null; cat answer.txt; grep -qx 42 answer.txt\n"})
    box.one_call()
    (watcher := Watcher(Store(box.home), [])).begin()
    own, status = box.run().id, box.git("status", "--porcelain")

    done = run(box, "--parallel", 2)

    assert scores(done) == {"idle": (0, 1), "good": (1, 1)}
    assert done.json["invocation"]["spent"]["usd"] == pytest.approx(0.35)
    assert "/2] answer by good, repeat 1: passed ($0.25" in done.err
    assert "exited with code 1: 41\n" in done.err
    assert done.err.count("only an exit code grades") == 1
    (good,) = receipts(done)["good"]
    marks = box.cli("runs", "show", good.runs[0], "--json").json["metadata"]
    assert (marks["experiment"], marks["variant"], marks["repeat"]) == (NAME, "good", "1")
    assert box.cli("runs", "show", "last", "--json").id == own
    watcher.poll()
    assert [each.run_id for each in Inbox(box.home).read().notifications] == [own]
    assert (box.git("status", "--porcelain"), checkouts(box)) == (status, [])
    again = run(box).json["invocation"]
    assert (again["earlier"], again["finished"], again["spent"]["usd"]) == (2, 0, 0)


@pytest.mark.slow
def test_what_cannot_start_is_refused_before_any_attempt(box):
    base = tiny_repository(box)
    layer(box, {"agents/absent.yaml": {"runtime": "command", "command": ["no-such-agent"]}})
    values = {"notes": {"source": "file", "path": "notes.txt"}}
    reader = workflows(box, reader=[ask("read", "fixer", values=values, ask="${value.notes}")])
    later = box.commit({"notes.txt": "Only the second commit has this.\n"})
    write_experiment(box, [task(later, "new"), task(base)], by_agent("fixer", "absent") | reader)

    assert "has no variant 'fixr'" in run(box, "--variant", "fixr", code=64).err
    assert "variant absent, task new: agent absent runs" in run(box, code=3).err
    assert "variant reader, task answer:" in run(box, "--variant", "reader", code=64).err
    run(box, "--variant", "fixer", "--plan-sha256", "0" * 64, code=3)
    assert (list(box.home.glob("runs/2*")), checkouts(box)) == ([], [])


@pytest.mark.slow
def test_an_agent_cannot_turn_its_failure_into_a_fault_and_an_outage_is_tried_again(box):
    base = tiny_repository(box)
    agents = {
        "exits": program(f"{FIX}; exit 1"),
        "claims": program("echo 0 > answer.txt; exit 75") | {"capacity_waits": []},
        "wrecks": program("rm -rf .git"),
        "limited": program(f'test -e "$NOTES/up" || exit 75; {FIX}') | {"capacity_waits": []},
        "down": scripted(error="provider", cost_usd=0.5),
    }
    layer(box, {f"agents/{name}.yaml": agent for name, agent in agents.items()})
    variants = by_agent("exits", "claims", "wrecks", "limited") | workflows(
        box,
        tolerant=[ask("try", "down", on_failure="continue"), {"run": "true"}],
        asking=[{"node": "ok", "approve": "Go on?"}, {"run": FIX, **WRITER}],
        denied=[ask("fix", "fixer", tools={"ask": ["repository.write"]}, **WRITER)],
    )
    variants["plain"] = {"command": f"{FIX}; exit 3"}
    write_experiment(box, [task(base)], variants)

    done = run(box, "--parallel", 2, code=1)

    ends = {name: (r.grade.outcome, r.error_class) for name, (r,) in receipts(done).items()}
    assert ends.pop("wrecks")[0] == "failed"
    assert ends == {
        "exits": ("passed", "provider"),
        "claims": ("failed", "capacity"),
        "limited": ("fault", "capacity"),
        "tolerant": ("fault", "provider"),
        "asking": ("failed", "rejected"),
        "denied": ("failed", None),
        "plain": ("passed", "command"),
    }
    assert "variant asking asks for an approval at ok" in done.err
    assert scores(done)["limited"] == (0, 0)
    assert receipts(done)["plain"][0].cost.usd is None
    (box.notes / "up").touch()
    again = run(box, "--variant", "limited", "--max-cost", 1)
    assert (scores(again)["limited"], receipts(again)["limited"][0].number) == ((1, 1), 2)
    assert "--max-cost cannot hold variant limited" in again.err
    box.cli("experiment", "verify", NAME)


@pytest.mark.slow
def test_repeated_faults_stop_the_experiment(box):
    tiny_experiment(box, by_agent("down"), repeats=20)
    layer(box, {"agents/down.yaml": scripted(error="auth")})

    done = run(box, code=1).json["invocation"]

    assert (done["stopped"], done["faults"], done["unfinished"]) == ("faults", 3, 17)


@pytest.mark.slow
def test_time_that_runs_out_in_a_wait_for_the_provider_is_a_fault(box):
    tiny_experiment(box, by_agent("busy"), timeout="4s")
    layer(box, {"agents/busy.yaml": scripted(error="capacity") | {"capacity_waits": ["1h"]}})

    ((receipt,),) = receipts(run(box, code=1)).values()

    assert (receipt.status, receipt.grade.outcome) == ("interrupted", "fault")


@pytest.mark.slow
def test_the_cost_limit_is_shared_and_leaves_attempts_unfinished_unlike_a_variants_own(box):
    base = tiny_repository(box)
    layer(box, {"agents/dear.yaml": scripted(cost_usd=2)})
    note = {"run": 'echo between >> "$NOTES/log"'}
    variants = workflows(
        box,
        within=[ask("think", "dear"), note, ask("fix", "fixer", **WRITER)],
        beyond=[ask("a", "dear"), ask("b", "dear"), ask("fix", "fixer", **WRITER)],
    )
    write_experiment(box, [task(base)], variants, repeats=3, max_cost_usd=3)

    cut = run(box, "--variant", "within", "--parallel", 3, "--max-cost", 4, code=2)

    first = cut.json["invocation"]
    assert first["stopped"] == "budget"
    assert 4 <= first["spent"]["usd"] <= 6.25  # by at most one turn each, and not 3 x $2.25
    assert first["unfinished"] > 0
    assert scores(cut)["within"][0] == scores(cut)["within"][1]
    again = box.cli(*shlex.split(command_in(cut.err, "experiment run"))[1:], "--json")
    assert scores(again) == {"within": (3, 3), "beyond": (0, 0)}
    rest = run(box, "--parallel", 3, "--max-cost", 100)
    assert scores(rest) == {"within": (3, 3), "beyond": (0, 3)}
    assert {r.error_class for r in receipts(rest)["beyond"]} == {"budget"}
    assert [r.cost.usd for r in receipts(rest)["within"]] == [2.25] * 3
    spent = sum(each.json["invocation"]["spent"]["usd"] for each in (cut, again, rest))
    assert spent == 3 * 2.25 + 3 * 4
    assert len(logged(box)) == 3
