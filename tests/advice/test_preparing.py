"""The advice of `experiment prepare`, and of the commands that need a plan."""

import pytest

from support.advice import follows
from support.experiments import layer, tiny_experiment


@pytest.mark.slow
@follows(
    "experiments/prepare/finding.py find_bundle: agister experiment prepare",
    "experiments/prepare/sealing.py current_plan: agister experiment prepare",
    "cli/commands/experiment/prepare.py run: agister experiment run",
)
def test_an_experiment_is_prepared_again_and_run_as_advised(box, user):
    tiny_experiment(box, {"good": {"workflow": "solve"}})
    here = ("--dir", box.repo)
    user.follows(user.types("experiment", "verify", "trial", *here, code=64).text, "prepare")
    layer(box, {"prompts/solve.md": "Do it well.\n"})
    refusal = user.types("experiment", "run", "trial", *here, code=3).text
    assert ".agister/prompts/solve.md changed" in refusal
    assert not (box.home / "runs").exists()
    user.follows(user.follows(refusal, "prepare"), "experiment run")
    assert "finished" in user.types("experiment", "list", *here).out
