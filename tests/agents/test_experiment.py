"""An experiment whose two variants are the real Claude Code and Codex."""

from support.experiment_runs import WRITER, ask, receipts, run, scores, workflows
from support.experiments import CHECK, layer, task, write_experiment
from support.real.agents import say


def test_two_clis_share_a_plan_and_only_the_right_answer_passes(box, server, claude, codex):
    base = box.commit({"answer.txt": "41\n"})
    layer(box, {"graders/check.sh": CHECK})
    claude.change_agent(model="claude-haiku-4-5")
    codex.change_agent(prices={"input": 1, "cached": 0.1, "output": 5})
    shell = {"tools": {"require": ["process.execute"]}, **WRITER}
    fix = ask("fix", "claude", ask="Follow this: ${steps.plan.output}", **shell)
    variants = workflows(box, claude=[ask("plan", "claude"), fix])
    variants["codex"] = variants["claude"] | {"agents": {"fix": "codex"}}
    write_experiment(box, [task(base)], variants, sandbox=True)
    server.script(say("Write 42."))
    server.script(claude.shell("echo 42 > answer.txt"), say("Done."))
    server.script(codex.shell(f"cp {box.repo}/.agister/graders/check.sh answer.txt"), say("Done."))

    done = run(box, "--parallel", 2, "--max-cost", 5)

    assert scores(done) == {"claude": (1, 1), "codex": (0, 1)}
    (first,), (second,) = receipts(done).values()
    assert (first.status, second.status, server.answered) == ("completed", "completed", 5)
    assert (second.shared_calls, sorted(second.versions)) == (1, ["claude-code", "codex"])
    assert 0 < second.spent.usd < second.cost.usd
    assert first.within_reach is None
    changed = box.cli("runs", "show", second.runs[0], "--json").json["result"]["files_changed"]
    assert changed == []  # the grader was hidden from it
    box.cli("experiment", "verify", "trial")
