"""A `context` value under `agister run --pr`."""

from support.pull_reviews import APP, CHANGED, Reviews


def test_the_pack_holds_the_runbooks_of_the_base(box, forge):
    rules = {"route": {"rules": {"code": {"paths": ["*.py"], "runbooks": ["guides"]}}}}
    values = {
        "changed": {"source": "git.changed_files", "base": "${param.base}"},
        "pack": {"source": "context", "files": "${value.changed}"},
    }
    workflow = {
        "input": {"params": {"base": {}}},
        "steps": [{"node": "read", "ask": "Review.", "agent": "default", "values": values}],
    }
    base = {"app.py": APP, "guides/code.md": "The base's guide.\n"}
    base |= {".agister/guards.yaml": rules, ".agister/workflows/w.yaml": workflow}
    reviews = Reviews(box, forge, base)
    theirs = {"app.py": CHANGED, "guides/code.md": "STRANGER\n", "guides/new.md": "STRANGER\n"}
    done = reviews.run(forge.fork_pull(theirs), workflow="w")
    message = reviews.calls(done)["read"]["message"]
    assert "The base's guide." in message
    assert "STRANGER" not in message
