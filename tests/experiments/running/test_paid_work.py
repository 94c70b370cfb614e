"""What an experiment has paid for is kept, and the home's troubles count against no variant."""

import shlex
import shutil
import subprocess

import pytest

from support.box import AGISTER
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
    VARIANTS,
    layer,
    scripted,
    task,
    tiny_experiment,
    tiny_repository,
    write_experiment,
)

pytestmark = pytest.mark.slow


def test_a_fault_of_the_grading_and_a_moved_repository_pay_for_nothing_again(box):
    base = tiny_repository(box)
    script = 'echo paid >> "$NOTES/log"; echo 42 > answer.txt; touch "$NOTES/offline"'
    layer(box, {"agents/fixer.yaml": program(script)})
    needs_network = task(base, setup='test ! -e "$NOTES/offline"')
    write_experiment(box, [needs_network], {"good": VARIANTS["good"]})

    stuck = run(box, code=1)
    assert (stuck.json["invocation"]["faults"], scores(stuck)) == (1, {"good": (0, 0)})
    assert "keeps its work" in stuck.err
    (box.notes / "offline").unlink()
    assert (scores(run(box)), checkouts(box)) == ({"good": (1, 1)}, [])
    assert "experiments made 1 of these runs" in box.cli("runs", "stats").err
    assert "no run fits" in box.cli("runs", "list", "--repository", ".").err

    moved = box.repo.rename(box.root / "moved")
    done = run(box, cwd=moved)
    assert (scores(done), logged(box)) == ({"good": (1, 1)}, ["paid"])
    box.cli("experiment", "verify", done.json["bundle"], cwd=moved)


def test_an_outage_is_resumed_at_its_call_unless_it_lasts_or_the_workflow_went_past_it(box):
    base = tiny_repository(box)
    agents = {
        "plans": program('echo paid >> "$NOTES/log"; echo done'),
        "limited": program('test -e "$NOTES/up" || exit 75; echo 42 > answer.txt; echo done'),
        "slow": program('test -e "$NOTES/up" || exit 75; sleep 600'),
    }
    layer(box, {f"agents/{n}.yaml": a | {"capacity_waits": []} for n, a in agents.items()})
    plan, fix = ask("plan", "plans", reuse=False), ask("fix", "limited", **WRITER)
    past = ask("try", "limited", on_failure="continue")
    variants = workflows(
        box, cut=[plan, fix], past=[plan, past, fix], late=[plan, ask("b", "slow")]
    )
    write_experiment(box, [task(base)], variants, timeout="3s")

    first = run(box, code=1)
    assert (first.json["invocation"]["faults"], len(checkouts(box))) == (3, 2)
    assert [name for name, made in receipts(first).items() if made] == ["past"]
    given_up = [len(receipts(run(box, "--variant", "cut", code=1))["cut"]) for _ in range(4)]
    assert (given_up, len(logged(box))) == ([0, 0, 1, 1], 4)
    (box.notes / "up").touch()
    done = run(box, "--variant", "cut", "--variant", "late", code=1)

    assert (scores(done)["cut"], len(logged(box)), checkouts(box)) == ((1, 1), 4, [])
    assert "ran out after an outage" in receipts(done)["late"][0].grade.reason
    box.cli("experiment", "verify", NAME)


def test_a_cost_limit_warns_once_of_a_cli_that_turns_out_to_report_no_cost(box):
    tiny_experiment(box, {"good": VARIANTS["good"]}, repeats=2)
    layer(box, {"agents/fixer.yaml": {"runtime": "claude-code"}})
    answer = '{"type": "result", "subtype": "success", "is_error": false, "result": "done"}'
    box.program(
        "claude", f"test $1 = --version && exec echo 2.1.0; cat >/dev/null; echo '{answer}'"
    )

    done = run(box, "--max-cost", 1)

    assert done.err.count("cannot hold variant good, since agent fixer reports no cost") == 1


def test_a_full_disk_stops_at_once_and_its_attempt_is_resumed(box):
    (disk := box.root / "disk").mkdir()
    unshare = [shutil.which("unshare"), "--map-root-user", "--mount", "sh", "-c"]
    mount = shlex.join([shutil.which("mount") or "mount", "-ttmpfs", "-osize=4m", "x", str(disk)])
    if not unshare[0] or subprocess.run([*unshare, mount], capture_output=True).returncode:
        pytest.skip("no tmpfs can be mounted here")
    base, filler = tiny_repository(box), shlex.quote(str(disk / "filler"))
    fills = f'test -e "$NOTES/filled" || cat /dev/zero > {filler}; touch "$NOTES/filled"'
    agents = {"plans": 'echo paid >> "$NOTES/log"', "fills": f"echo 42 > answer.txt; {fills}"}
    layer(box, {f"agents/{name}.yaml": program(f"{s}; echo done") for name, s in agents.items()})
    variants = workflows(box, only=[ask("plan", "plans"), ask("fix", "fills", **WRITER)])
    write_experiment(box, [task(base)], variants, repeats=2)
    command = shlex.join([*AGISTER, "experiment", "run", NAME])
    script = f'{mount} && {{ {command}; echo "exit $?" >> "$NOTES/log"; rm {filler}; {command}; }}'

    env = box.env | {"AGISTER_HOME": str(disk)}
    done = subprocess.run([*unshare, script], cwd=box.repo, env=env, capture_output=True, text=True)

    assert (done.returncode, logged(box)) == (0, ["paid", "exit 1", "paid"]), done.stderr
    assert "2/2" in done.stdout


def test_a_cost_limit_goes_first_to_what_is_half_paid_and_then_to_whole_attempts(box):
    base = tiny_repository(box)
    layer(box, {"agents/dear.yaml": scripted(cost_usd=2)})
    steps = [ask("think", "dear", reuse=False), ask("fix", "fixer", **WRITER)]
    write_experiment(box, [task(base)], workflows(box, one=steps, two=steps), repeats=2)
    run(box, "--variant", "two", "--max-cost", 2, code=2)
    by_hand = "runs", "resume", box.cli("runs", "show", "last", "--json").id
    assert "which sets its limits" in box.cli(*by_hand, "--max-cost", 9, code=3).err

    assert scores(run(box, "--max-cost", 0.25, code=2)) == {"one": (0, 0), "two": (1, 1)}
    # In three equal parts, this would end no attempt.
    last = run(box, "--parallel", 3, "--max-cost", 4.5, code=2).json["invocation"]
    assert (last["finished"], last["spent"]["usd"]) == (2, 4.5)


def test_a_timeout_after_a_long_queue_is_a_fault_and_the_queue_is_no_variants_time(box):
    tiny_experiment(box, {"good": VARIANTS["good"]}, timeout="4s")
    box.settings({"service.yaml": {"capacity": {"command": 1}}})
    is_queued = f"grep -qs 'TURN_QUEUE[D]' {shlex.quote(str(box.home))}/runs/*/events.jsonl"
    holds = f'echo $$ > "$NOTES/holder"; until {is_queued}; do sleep 0.05; done; sleep 1'
    layer(box, {"agents/fixer.yaml": program("sleep 600"), "agents/holds.yaml": program(holds)})
    workflows(box, other=[ask("hold", "holds")])
    other = box.start("run", "other", "--param", "brief=none")
    box.note("holder")

    ((receipt,),) = receipts(run(box, code=1)).values()

    other.finish(0)
    assert (receipt.grade.outcome, receipt.error_class) == ("fault", "capacity")
    whole = box.cli("runs", "show", receipt.runs[0], "--json").json["result"]["timing"]["seconds"]
    assert receipt.seconds < whole - 0.9
    assert "checkout has been removed" in box.cli("runs", "resume", receipt.runs[0], code=3).err
