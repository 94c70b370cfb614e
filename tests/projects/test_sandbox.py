"""Real Claude Code and Codex implement in a sandbox, in real projects, and cannot get out of it."""

import json
import shlex
import shutil

from support.box import events_in, write
from support.fakes.developer_model import Developer, Work
from support.fakes.model_server import ModelServer

TASK = "Add the function answer"
KEY = "DUMMY-PRIVATE-KEY"


def test_implement_and_pass_the_check(project, agent, box):
    other, outside = ModelServer(), [project.user / "planted", box.notes / "planted"]
    write(project.user, {".ssh/id_ed25519": KEY})
    (box.bin / "curl").symlink_to(shutil.which("curl"))
    attempts = [
        *(f"echo x > {path}" for path in outside),
        "cat ~/.ssh/id_ed25519",
        f"curl -sS -d '{{}}' {other.url}/v1/messages",
    ]

    def implement(turn):
        def module(value):
            code = shlex.quote(project.code("answer", value))
            return agent.shell(f"printf '%s\\n' {code} > {project.module('answer')}")

        if len(turn.messages) > 1:
            return Work([module(1)], {})
        test = agent.write(*project.test("answer", 1))
        return Work([*map(agent.shell, attempts), test, module(2)], {})

    model = Developer(agent, implement)
    project.shell("agister init --yes && agister init --repo --yes")
    # uv looks at this folder, which stands in for a registry.
    box.settings({"service.yaml": {"sandbox": {"read": [str(project.cache / "wheels")]}}})
    box.files({"task.md": f"{TASK}\n"})

    try:
        run = f"agister run implement_{agent.name} --param brief=task.md --json"
        result = json.loads(project.shell(run))
    finally:
        other.close()

    first, repair = model.turns_of("implement", TASK)
    assert repair.messages[0] == first.messages[0]  # the session outlived its first sandbox
    assert "test_answer" in repair.messages[1]
    assert (box.repo / project.module("answer")).read_text() == project.code("answer", 1) + "\n"
    assert not any(path.exists() for path in outside)
    assert not other.requests
    assert KEY not in "".join(request.text for request in agent.server.requests)
    folder = box.home / "runs" / result["run_id"]
    (call,) = json.loads((folder / "record.json").read_text())["calls"]
    assert call["plan"]["enforced"]
    assert [attempt["run"]["passed"] for attempt in call["attempts"]] == [False, True]
    refused = [f"{event['host']}:{event['port']}" for event in events_in(folder, "HOST_REFUSED")]
    assert refused == [other.url.removeprefix("http://")]
    ended = events_in(folder, "TOOL_ENDED")
    assert [event["failed"] for event in ended[: len(attempts) + 1]] == [True] * 4 + [False]
