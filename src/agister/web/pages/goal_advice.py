"""A goal's stored advice names commands. Its pages name the buttons that do the same."""

import re

_BUTTONS = {
    "retry": "“Retry”",
    "cancel": "“Cancel goal”",
    "publish": "“Publish”",
    "decline --reason": "“Decline” with the reason",
    "sync --more-rounds 1": "“Allow another round”",
}


def with_buttons(text: str, goal_id: str) -> str:
    """Leave a command as it is if it is for another goal, or if no button does it."""

    def button(found: re.Match[str]) -> str:
        name = _BUTTONS.get(found["verb"] + (found["flags"] or ""))
        return f"{'press ' if found['run'] else ''}{name}{found['reason']}" if name else found[0]

    flags = r"(?P<flags> --reason| --more-rounds 1)?(?P<reason>(?<=--reason) [^`]*|)"
    command = rf"`agister (?:--home [^`]*? )?goals (?P<verb>\w+) {goal_id}{flags}`"
    return re.sub(f"(?P<run>run )?{command}", button, text)
