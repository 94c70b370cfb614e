"""From an issue to a merge, with real gh and glab: undisturbed, killed, and under faults.

With `-s`, a sweep prints each of its cases.
"""

import signal
from contextlib import closing
from itertools import product

import pytest

from support.delivery.publishing import judged, publish
from support.delivery.story import PHASES, Story
from support.sweeps import sampled

FORGES = ("github", "gitlab")
ASKING = [name for name in PHASES if name != "work"]  # which asks the forge nothing
ANSWERING = ("check", "review")
TOLD = {"no_login": "auth login", "rate_limit": "try again after"}
TOLD |= {"empty": "try again", "act_then_drop": "try again"}
long = pytest.mark.timeout(3600)


def on_each_forge(phases):
    """List (forge, phase). A sample has one phase that answers feedback, and one other."""
    others = [name for name in phases if name not in ANSWERING]
    pairs = (sampled(product(FORGES, names), at_most=1) for names in (ANSWERING, others))
    return [pair for group in pairs for pair in group]


@pytest.fixture
def story(box, start_forge, kind):
    story = Story(box, start_forge(kind))
    with closing(story.stepper):
        yield story


@pytest.mark.parametrize("kind", FORGES)
def test_an_issue_goes_through_a_failing_check_and_a_review_to_a_merge(box, story):
    forge = story.forge
    for phase in story.phases():
        box.cli(*phase.command)
        story.check(phase)
    assert (len(forge.asked("open_pull")), len(forge.asked("push"))) == (1, 3)
    assert [forge.show("main", f"round-{n}.txt") for n in (1, 2, 3)] == ["1", "2", "3"]
    assert [issue.state for issue in forge.issues.values()] == ["closed"]
    assert story.goal["issue"]["comments_left_out"] == 2


def test_a_cut_off_publication_is_told_as_what_it_is(box, forge):
    def delete_first(request, answer):
        if request.name == "open_pull":
            forge.delete_branch(goal["branch"])
        return answer()

    goal, usual = judged(box), forge.intercept
    forge.intercept = delete_first
    assert "was deleted" in publish(box, code=3).err
    forge.intercept = usual
    box.git("push", "-q", "origin", goal["branch"])
    publish(box)

    forge.comment(forge.pull, "Once more.")
    forge.fault("server_error", "set_body")
    box.cli("goals", "sync", code=1)
    said = box.cli("goals", "sync").err
    assert ("updated" in said, "changed nothing" in said) == (True, False)


def sweep(story, name, ways, disturb, has_ended):
    """Record the steps of that phase, then disturb it at each in each of `ways(step, steps)`.

    The command is run again after each case, and disturbed at the next that it reaches, until
    `has_ended(how, done)`. Cases that were off its way are left for a new start of the phase.
    """
    stepper, phases = story.stepper, story.phases()
    while (phase := next(phases)).name != name:
        story.box.cli(*phase.command)
    restore = story.save()
    done = stepper.run(phase.command)
    assert done.code == 0, done.err
    clean, steps = story.check(phase), stepper.steps
    left = sampled([(step, how) for step in steps for how in ways(step, steps)], at_most=5)
    assert left
    print("cases:", story.forge.kind, name, len(left))
    while at_start := len(left):
        restore()
        while (done := stepper.run(phase.command, left, disturb)) and stepper.hit:
            step, how = stepper.hit
            print("case:", *step, how, done.code, repr((done.err + done.out)[-300:]), flush=True)
            assert "changed nothing" not in done.err
            left.remove(stepper.hit)
            if has_ended(how, done):
                break
        assert done.code == 0, done.out + done.err
        assert "changed nothing" not in done.err
        assert story.check(phase) == clean
        assert len(left) < at_start, f"these were never reached: {left}"


@long
@pytest.mark.parametrize(("kind", "phase"), on_each_forge(PHASES))
def test_a_kill_at_each_step_repeats_nothing(story, phase):
    def ways(step, steps):
        """A read changes nothing, so one kill stands for both before and after it."""
        has_effect = step.kind == "change" or step.name in ("push", "fetch")
        return ["kill", "act_then_kill"] if has_effect else ["kill"]

    def kill(how, answer):
        reply = answer() if how == "act_then_kill" else None
        story.stepper.kill()
        return reply

    def has_ended(how, done):
        assert done.code == -signal.SIGKILL
        return False

    sweep(story, phase, ways, kill, has_ended)


@long
@pytest.mark.parametrize(("kind", "phase"), on_each_forge(ASKING))
def test_a_fault_at_each_request_is_told_and_repeats_nothing(story, phase):
    forge, git = story.forge, story.forge.repository.git
    forge.face.closes_with_its_branch = False  # or else a deleted branch would end the story
    deleted = {}

    def ways(step, steps):
        requests = [each for each in steps if each.kind not in ("goal", "turn")]
        if step not in requests:
            return []
        faults = ["no_login", "rate_limit", "empty", "act_then_drop"]
        faults += ["paged"] if step == requests[0] else []  # for all of the command's lists
        faults += ["rejected"] if step.name == "push" else []
        has_pushed = any(each.name == "push" for each in steps[: steps.index(step)])
        return faults + (["deleted"] if has_pushed or phase in ANSWERING else [])

    def play(how, answer):
        if how == "paged":
            forge.page_size = 1
        elif how == "rejected":
            forge.protect(story.goal["branch"])
        elif how == "deleted":
            branch = story.goal["branch"]
            deleted[branch] = forge.tip(branch)
            git("update-ref", "-d", f"refs/heads/{branch}")
        else:
            return answer(how)
        return answer()

    def has_ended(how, done):
        """Mend the fault. A command that says it succeeded must have done all of its work."""
        forge.page_size, said = 100, done.out + done.err
        if how == "rejected":
            git("config", "--unset", "forge.protected")
        if deleted:
            branch, tip = deleted.popitem()
            assert forge.tip(branch) is None, "it pushed the deleted branch again"
            assert done.code == 0 or "was deleted" in said
            git("update-ref", f"refs/heads/{branch}", tip)
            return False
        if done.code:
            step, _ = story.stepper.hit
            # To git, an empty list of refs is a repository with no branches, so the base is wrong.
            assert done.code in (1, 3) or (step.name, how, done.code) == ("git_refs", "empty", 64)
            assert ("origin" if step.kind == "git" else TOLD[how]) in said
        return done.code == 0

    sweep(story, phase, ways, play, has_ended)
