import pytest

from agister.policy.tool_calls import ToolUse, why_ask


@pytest.mark.parametrize(
    ("name", "tool", "command", "asks"),
    [
        ("destructive", "Bash", "cd a && git reset --hard", True),
        ("destructive", "Bash", "echo 'git reset --hard'", False),
        ("destructive", "Bash", None, True),
        ("mcp__my-db", "mcp__my_db__drop", None, True),
        ("mcp__db__dr*", "mcp__db__drop", None, True),
        ("mcp__db", "mcp__dbx__drop", None, False),
    ],
)
def test_which_calls_need_a_yes(name, tool, command, asks):
    use = ToolUse(tool, {"command": command}, (), tool == "Bash", may_be_any_mcp_tool=False)

    assert bool(why_ask([name], use)) is asks
