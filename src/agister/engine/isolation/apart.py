"""Keep a worktree's programs from the checkouts of another repository, which it was made from."""

from pathlib import Path

from agister.engine.isolation.environment import activated, agent_overrides, moved_env
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.engine.programs import Programs
from agister.record.request import Apart


def keep_apart(programs: Programs, apart: Apart) -> None:
    """Lead its variables into its own root, and have its sandboxes hide those checkouts."""
    root, shared = programs.root, programs.sandboxes
    shared.apart_from = [Path(each) for each in apart.checkouts]
    shared.hidden = [Path(each) for each in apart.hidden]
    others = OtherCheckouts(root, shared.home, None, None, shared.apart_from)
    programs.env.pop("OLDPWD", None)
    programs.env |= activated(moved_env(others), root, root) | {"PWD": str(root)}
    programs.agent_overrides = agent_overrides(others, programs.env)
