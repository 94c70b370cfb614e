"""Moves in answers, and the tools with which members work together."""

import pytest

from support.councils import council_of, made, move, moves_of, result, seat, sent

pytestmark = pytest.mark.slow


def test_a_refused_move_gets_a_reason_and_a_reuse_puts_the_rest_back(box):
    turns = [result(move("post_note", text="Small."), move("nope")), result()]
    seat(box, {"c/execute/*": turns}, names=["ana"])
    done = box.run()
    assert "you have no tool 'nope'" in sent(done, "c/execute/look/ana", 1)
    again = box.cli("run", "--reuse", done.id, "--json")
    assert made(again) == set()
    assert [note["text"] for note in council_of(again)["notes"]] == ["Small."]
    assert [m["reused_from"] for m in moves_of(again)] == [done.id] * 2
