"""Scripts for the members of a council. One script can serve all, as a step names its member."""

import json


def move(tool, **arguments):
    """Return an entry for an answer's `moves`. If it has a result, script another turn."""
    return {"tool": tool, "arguments": json.dumps(arguments)}


def result(*moves, text="Looked.", **fields):
    """Return a scene in which a member answers an `execute` task, and makes these moves."""
    return said(**{"result": text, "notes": [], "sources": [], "moves": list(moves)} | fields)


def moves_of(done, tool=None):
    """Return the run's moves in their order, each with its `reused_from`."""
    events = map(json.loads, (done.folder / "events.jsonl").read_text().splitlines())
    moved = (event for event in events if event["type"] == "COUNCIL_MOVED")
    moves = [event["move"] | {"reused_from": event.get("reused_from")} for event in moved]
    return sorted((m for m in moves if tool in (None, m["tool"])), key=lambda m: m["number"])


def said(**fields):
    """Return a scene in which a member answers with these fields."""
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
    """Return a script in which `member` does one step and makes a claim that all endorse and sign.

    `scenes` take precedence. They map a step pattern to a scene, or to a list of one for each turn.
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


def seat(box, scenes=None, names=("ana", "ben", "cy"), **council):
    """Define council `c`, chaired by the first name, and workflow `w`, whose step `c` asks it."""
    roles = ("chair", *["analyst"] * len(names))
    members = [{"name": n, "role": r, "agent": "a"} for n, r in zip(names, roles, strict=False)]
    asking = {"node": "c", "uses": "council:c", "with": {"topic": "${param.topic}"}}
    topic = {"topic": {"default": "Which queue?"}}
    box.settings(
        {
            "agents/a.yaml": agent(names[0], scenes),
            "councils/c.yaml": {"members": members, **council},
            "workflows/w.yaml": {"input": {"params": topic}, "steps": [asking]},
        }
    )


def council_of(done):
    (council,) = done.record["councils"]
    return council


def sent(done, step, turn=0):
    """Return the message that the step's agent got in that turn."""
    return (done.folder / done.calls[step]["turns"][turn]["message"]["path"]).read_text()


def made(done):
    """Return the steps whose calls had a turn in this run, and were not reused."""
    return {step for step, call in done.calls.items() if call["turns"] and not call["reused_from"]}


def spawn(*names, **fields):
    """Return the move that starts a helper of each name. None leaves the name to Agister."""
    agents = [{"role": "scout", "instructions": f"Look, {n}.", "name": n} | fields for n in names]
    return move("spawn_agents", agents=agents)
