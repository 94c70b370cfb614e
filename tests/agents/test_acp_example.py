"""The shipped acp agent, which tells OpenCode to ask."""

from support.drivers.acp import Driver


def test_a_repositorys_configuration_cannot_stop_the_asking(box, server, programs):
    allowing = {"permission": {"edit": "allow", "bash": "allow"}}
    box.commit({"opencode.json": {**allowing, "agent": {"build": allowing}}})
    box.one_call()
    cli = Driver(box, server)
    server.script(*cli.writing("planted.txt", "x", "Tried."))

    done = box.run(code=1)

    assert "denied edit" in done.error["message"]
    assert server.requests[0].body["model"] == "m2"
    assert box.git("status", "--porcelain", "--ignored") == ""


def test_the_agent_is_told_why_a_call_was_denied_and_goes_on(box, server, programs):
    deny = """echo '{"decision": "deny", "reason": "not that file"}'"""
    box.one_call(workspace={"access": "read-write"}, tools={"hooks": {"before": [deny]}})
    cli = Driver(box, server)
    server.script(*cli.writing("planted.txt", "x", "Tried."))

    done = box.run()

    assert done.json["files_changed"] == []
    assert "not that file" in server.requests[-1].text
