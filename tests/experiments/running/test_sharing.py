"""Variants share calls, and each still ends as it would have alone."""

import pytest

from support.experiment_runs import WRITER, ask, logged, program, receipts, run, scores, workflows
from support.experiments import layer, scripted, task, tiny_repository, write_experiment

pytestmark = pytest.mark.slow

LOG = 'echo "$AGISTER_STEP" >> "$NOTES/log"'


def shared(done):
    return {name: [r.shared_calls for r in each] for name, each in receipts(done).items()}


def test_each_variant_takes_the_longest_prefix_of_its_own_repeat_and_is_priced_as_if_alone(box):
    base = tiny_repository(box)
    planner = scripted(cost_usd=1, delay="600ms", write={"plan.txt": "A plan\n"})
    layer(box, {"agents/planner.yaml": planner})
    plan, fix = ask("plan", "planner", **WRITER), ask("fix", "fixer", **WRITER)
    variants = workflows(
        box, long=[plan, fix, ask("review", "idler")], short=[plan, ask("fix", "idler", **WRITER)]
    )
    variants["other"] = {"workflow": "long", "agents": {"review": "fixer"}}
    write_experiment(box, [task(base)], variants, repeats=2)

    run(box, "--variant", "long", "--variant", "short", "--parallel", 4)
    box.cli("runs", "prune", "--older-than", "0s", "--yes")
    done = run(box)

    assert shared(done) == {"long": [0, 0], "short": [1, 1], "other": [2, 2]}
    assert scores(done) == {"long": (2, 2), "short": (0, 2), "other": (2, 2)}
    found = receipts(done)
    money = {name: (each[0].spent.usd, each[0].cost.usd) for name, each in found.items()}
    assert money == {"long": (1.35, 1.35), "short": (0.1, 1.1), "other": (0.25, 1.5)}
    for receipt in found["other"]:
        record = box.cli("runs", "show", receipt.runs[0], "--json").json
        saved = sum(call["saved"]["seconds"] for call in record["calls"] if call["saved"])
        assert 0.6 < saved < receipt.seconds <= saved + record["result"]["timing"]["seconds"]
    box.cli("experiment", "verify", "trial")


def test_a_shared_call_brings_its_ignored_files_its_failure_and_its_cost(box):
    tiny_repository(box)
    base = box.commit({".gitignore": "build/\n.agister/\n"})
    agents = {
        "builds": program(f"{LOG}; rm build/old; echo 42 > build/new"),
        "flaky": program(f'{LOG}; test "$(grep -c flaky "$NOTES/log")" = 2'),
        "dear": scripted(cost_usd=2),
    }
    layer(box, {f"agents/{name}.yaml": agent for name, agent in agents.items()})
    use = {"run": "test ! -e build/old && cp build/new answer.txt", **WRITER}
    fix = ask("fix", "fixer", **WRITER)
    variants = workflows(
        box,
        built=[ask("build", "builds", **WRITER)],
        used=[ask("build", "builds", **WRITER), use],
        unlucky=[ask("flaky", "flaky")],
        second=[ask("flaky", "flaky"), fix],
        spent=[ask("think", "dear")],
        over=[ask("think", "dear"), fix],
    )
    setup = "mkdir build && touch build/old"
    write_experiment(box, [task(base, setup=setup)], variants, max_cost_usd=2)

    done = run(box, "--parallel", 2)

    assert sorted(logged(box)) == ["build", "flaky"]
    ends = {
        n: (r.grade.outcome, r.error_class, r.shared_calls) for n, (r,) in receipts(done).items()
    }
    assert ends["used"] == ("passed", None, 1)
    assert ends["second"] == ("failed", "provider", 1)
    assert ends["over"] == ("failed", "budget", 1)
    assert "variant used took every call" in done.err


def test_no_call_is_shared_across_a_difference_that_its_key_lacks(box):
    tiny_repository(box)
    base = box.commit({".gitignore": "hint\n.agister/\n"})
    agents = {"copies": program("cp hint answer.txt"), "stages": program("git tag mine")}
    layer(box, {f"agents/{name}.yaml": agent for name, agent in agents.items()})
    copy, talk = ask("copy", "copies", **WRITER), ask("talk", "idler")
    variants = workflows(
        box,
        hinted=[{"node": "hint", "run": "echo 42 > hint"}, copy],
        misled=[{"node": "hint", "run": "echo 7 > hint"}, copy],
        unaided=[copy],
        tags=[ask("tag", "stages")],
        needs_tag=[ask("tag", "stages"), {"run": "git rev-parse mine"}],
        talks=[talk],
        goes_on=[talk, ask("more", "idler", session="talk")],
    )
    write_experiment(box, [task(base)], variants | {"twin": variants["talks"]})

    done = run(box, "--parallel", 2)

    assert [name for name, (count,) in shared(done).items() if count] == ["talks", "twin"]
    assert [name for name, (passed, _) in scores(done).items() if passed] == ["hinted"]
    assert receipts(done)["needs_tag"][0].status == "completed"


def test_calls_that_run_together_and_tries_in_forks_are_shared(box):
    base = tiny_repository(box)
    tries = {"node": "best", "best_of": {"steps": [ask("fix", "fixer", **WRITER)], "count": 2}}

    def reviews(agent):
        return {"node": "reviews", "parallel": {"steps": [ask("a", agent), ask("b", "idler")]}}

    variants = workflows(box, one=[tries, reviews("idler")], two=[tries, reviews("fixer")])
    write_experiment(box, [task(base)], variants)

    done = run(box)

    assert (shared(done)["two"], scores(done)["two"]) == ([3], (1, 1))


def test_a_variant_that_needs_its_session_goes_first(box):
    base = tiny_repository(box)
    fix = ask("fix", "fixer", **WRITER)
    variants = workflows(box, plain=[fix], goes_on=[fix, ask("more", "fixer", session="fix")])
    write_experiment(box, [task(base)], variants)

    done = run(box)

    assert shared(done) == {"plain": [1], "goes_on": [0]}
    assert "took every call" not in done.err


def test_a_shared_call_brings_its_folders_and_leaves_a_stale_product_stale(box):
    tiny_repository(box)
    base = box.commit({".gitignore": "built\nold/\n.agister/\n"})
    work = "rm -r old; mkdir -p new/empty; touch -t 200001010000 built; echo 42 > source"
    layer(box, {"agents/works.yaml": program(work)})
    then = "mkdir old && test -d new/empty && cp $(find source -newer built) answer.txt"
    steps = [ask("work", "works", **WRITER), {"run": then, **WRITER}]
    variants = workflows(box, one=steps, two=[*steps, {"run": "true"}])
    write_experiment(box, [task(base, setup="mkdir -p old/inner; touch old/inner/x")], variants)

    done = run(box)

    assert (shared(done), scores(done)) == (
        {"one": [0], "two": [1]},
        {"one": (1, 1), "two": (1, 1)},
    )
