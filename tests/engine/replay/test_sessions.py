"""A provider's session goes on only if it still ends at the reused call."""

from support.replay.reuse import CLAUDE, again, ask, clone


def test_a_session_is_resumed_only_where_and_while_it_ends_at_the_reused_call(box):
    def run_with(question, **options):
        steps = [ask("first", "The opening."), ask("next", question, session="first")]
        box.settings({"workflows/w.yaml": {"steps": steps}})
        (turn,) = again(box, run=first.id, **options).calls["next"]["turns"]
        return turn["provider_session_id"] == session, "The opening." in box.note("message")

    box.program("claude", CLAUDE)
    box.settings({"agents/a.yaml": {"runtime": "claude-code"}})
    box.settings({"workflows/w.yaml": {"steps": [ask("first", "The opening.")]}})
    first = box.run()
    session = first.call["provider_session_id"]
    assert run_with("Elsewhere?", cwd=clone(box)) == (False, True)
    assert run_with("Here?") == (True, False)
    assert run_with("And once it has gone on?") == (False, True)
    assert "Here?" not in box.note("message")
