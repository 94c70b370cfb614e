import shlex

import pytest

from support.advice import command_in, follows
from support.box import is_alive, wait_for
from support.interactive import by_hand, fake_claude, left_open

pytestmark = pytest.mark.slow


def follows_at_terminal(user, line, script=""):
    user.followed.append(line)
    return by_hand(user.box, script, *shlex.split(line)[1:], cwd=user.place)


def advised(user, run, words):
    card = user.types("runs", "handoff", run, "--json").json
    return command_in("\n".join(f"`{each['command']}`" for each in card["next"]), words)


@follows(
    "operations/interactive/open_call.py _ended: agister runs cancel",
    "reports/cards/advice.py open: ?",
    "reports/cards/advice.py after_session: agister runs next",
    "cli/interactive.py run_interactive: agister runs resume",
)
def test_a_live_run_is_stopped_opened_and_resumed_as_advised(user, box):
    fake_claude(box)
    box.settings({"workflows/w.yaml": {"steps": [{"node": "n", "ask": "Why?", "agent": "a"}]}})
    (box.notes / "n.sh").write_text('echo yes > "$NOTES/started"; exec sleep 600')
    live = user.start("run", "w", "--json")
    box.note("started")

    user.follows(user.types("runs", "open", "last", code=3).text, "runs cancel")
    stopped = live.finish(2)
    opened = follows_at_terminal(user, advised(user, stopped.id, "runs open"), "echo 1 > mine.txt")
    (box.notes / "n.sh").unlink()

    assert "runs resume" in user.pastes(advised(user, opened.id, "runs next"))
    user.follows(opened.err.replace("\r", ""), "runs resume")


@follows(
    "engine/replay/request.py _refuse_chat: agister runs open",
    "operations/apply/choice.py _go_on: agister runs open",
    "reports/cards/advice.py after_session: ?",
)
def test_the_edits_of_a_killed_chat_in_a_fork_are_got_back_as_advised(user, box):
    fake_claude(box, name="default")
    with left_open(box, "echo mine > mine.txt", "chat", "--worktree") as (person, pid):
        person.process.kill()
        wait_for(lambda: not is_alive(pid))

    line = command_in(user.types("runs", "resume", "last", code=3).text, "runs open")
    assert command_in(user.types("runs", "apply", "last", code=None).text, "runs open") == line
    again = follows_at_terminal(user, line)
    user.pastes(advised(user, again.id, "runs apply"))

    assert (box.repo / "mine.txt").read_text() == "mine\n"
