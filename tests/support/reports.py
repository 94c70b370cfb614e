"""Scenes for a council's report, to go with those of `support.councils`."""

from support.councils import said


def prose(words, subject="queue"):
    """Return that many words, with no number among them."""
    return " ".join([subject, *["steady"] * (words - 1)]) + "."


def outline(*assignees, data=()):
    sections = [
        {"title": f"Part {chr(65 + at)}", "brief": "Cover it.", "assignee": name}
        for at, name in enumerate(assignees)
    ]
    return said(sections=sections, data_wanted=list(data))


def review(score, *comments):
    return said(score=score, comments=list(comments))


def revision(texts):
    return said(sections=[{"number": number, "text": text} for number, text in texts.items()])


def report_scenes(first, second, scenes=None):
    """Return the scenes of a brief report that passes. These members write its two sections."""
    usual = {
        "*/outline/*": outline(first, second),
        "*/section/1/*": said(text=prose(250, "first")),
        "*/section/2/*": said(text=prose(250, "second")),
        "*/summary/*": said(text="Use a queue."),
        "*/review/*": review(90),
    }
    scenes = scenes or {}
    return scenes | {name: scene for name, scene in usual.items() if name not in scenes}
