"""What admission must see beyond the workflow's own calls."""

from support.worktrees import Held, readers_and_writers, refusal


def test_a_childs_cost_limit_is_warned_of_where_it_cannot_hold(box):
    box.one_call()
    call = {"node": "n", "uses": "process:p", "agent": "a"}
    box.settings({"workflows/child.yaml": {"call": call, "max_cost_usd": 1}})
    box.settings({"workflows/w.yaml": {"steps": [{"node": "c", "uses": "workflow:child"}]}})
    (warning,) = box.run().json["warnings"]
    assert "agent a reports no cost, so the cost limit cannot hold it" in warning


def test_a_rewind_needs_the_worktree_alone_even_if_no_step_writes(box):
    readers_and_writers(box)
    earlier = box.run(workflow="r")
    reader = Held(box, "r", "reading")
    refused = box.run("--reuse", earlier.id, "--rewind", workflow="r", code=3)
    reader.finish()
    assert reader.id in refusal(refused, "in_use")
