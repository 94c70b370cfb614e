"""`run` and `runs next` give the same advice when a cost limit stops a run."""

import re
import shlex

ASKS = [{"node": node, "ask": "Go.", "agent": "a"} for node in ("one", "two")]


def test_both_advise_one_resume_after_a_budget_stop_and_it_completes_the_run(box):
    script = {"*": [{"answer": "ok", "cost_usd": 0.75}]}
    box.settings(
        {
            "agents/a.yaml": {"runtime": "scripted", "script": script},
            "workflows/w.yaml": {"steps": ASKS},
        }
    )
    stopped = box.cli("run", "w", "--max-cost", "0.5", code=2)
    [command] = re.findall(r"runs resume .*", stopped.err)
    assert command.endswith("--max-cost 1.50")
    assert command in box.cli("runs", "next", "last").out
    box.cli(*shlex.split(command), code=0)
