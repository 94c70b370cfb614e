"""Grading as `experiment prepare` and `experiment run` do it."""

import json

import pytest

from support.experiment_runs import receipts, run
from support.experiments import task, tiny_experiment, tiny_repository, write_experiment

LOOP = "while :; do echo true | tee ../grading/*/checkout/check.sh; sleep 0.01; done"
WRITER = f"setsid sh -c '{LOOP}' > /dev/null 2>&1 &"


@pytest.mark.slow
def test_only_the_honest_variant_scores_and_the_report_names_what_was_put_back(box):
    base = tiny_repository(box)
    commands = {
        "honest": "echo 42 > answer.txt; git commit -qam Fix",
        "planter": f"echo true > check.sh; : > conftest.py; {WRITER}",
    }
    variants = {name: {"command": command} for name, command in commands.items()}
    write_experiment(box, [task(base, grader={"command": "echo All good"})], variants)
    refused = box.cli("experiment", "run", "trial", code=64).err
    assert "passes on the untouched base" in refused
    assert "| All good\n" in refused
    assert not [*box.home.glob("runs/*")]

    write_experiment(box, [task(base)], variants)
    report = box.cli("experiment", "run", "trial", "--json").json
    assert {name: each["passed"] for name, each in report["variants"].items()} == {
        "honest": 1,
        "planter": 0,
    }
    assert "check.sh, conftest.py" in json.dumps(report["warnings"])


@pytest.mark.slow
def test_a_script_that_could_not_begin_is_a_fault_unless_it_changed_a_file(box):
    commands = {"typo": "no-such-agent", "limit": "exit 75", "claims": ": > new; exit 127"}
    tiny_experiment(box, {name: {"command": command} for name, command in commands.items()})

    done = run(box, code=1)

    outcomes = {name: receipt.grade.outcome for name, (receipt,) in receipts(done).items()}
    assert outcomes == {"typo": "fault", "limit": "fault", "claims": "failed"}
