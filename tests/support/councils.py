"""Scripts for the members of a council. One script can serve them all: a step names its member."""


def said(**fields):
    return {"answer": {**fields, "acknowledgements": fields.get("acknowledgements", [])}}


def step(id, assignee, *depends_on):
    return {"id": id, "title": f"Do {id}", "assignee": assignee, "depends_on": list(depends_on)}


def claims(*texts, sources=()):
    return said(claims=[{"text": t, "evidence": "Seen.", "sources": list(sources)} for t in texts])


def stances(close=(), **by_claim):
    taken = [{"claim": claim, "stance": stance} for claim, stance in by_claim.items()]
    return said(stances=taken, close=list(close))


def vote(word, reason=""):
    return said(vote=word, reason=reason)


def script(member, scenes=None):
    """`member` does one step and makes one claim, which all endorse; then all sign.

    `scenes` come first: by step pattern, a scene or a list with one for each turn.
    """
    draft = said(text="Use a queue.", sources=[])
    usual = {
        "*/plan/*": said(steps=[step("look", member)]),
        "*/execute/*": said(result="Looked.", notes=["It is small."], sources=[]),
        "*/steer/*": said(steps=[]),
        f"*/claim/{member}": claims("A queue is enough."),
        "*/claim/*": claims(),
        "*/challenge/*": said(challenges=[]),
        "*/answer/*": said(answers=[]),
        "*/stance/*": stances(C1="endorse"),
        "*/compile/*": draft,
        "*/synthesise/*": draft,
        "*/sign/*": vote("sign"),
        "*/vote/*": vote("sign"),
    }
    scenes = scenes or {}
    merged = scenes | {name: scene for name, scene in usual.items() if name not in scenes}
    return {name: turns if isinstance(turns, list) else [turns] for name, turns in merged.items()}


def agent(member, scenes=None):
    return {"runtime": "scripted", "script": script(member, scenes)}
