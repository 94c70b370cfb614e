"""What an approval step gives."""

import pytest

from support.box import wait_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("verb", "code"), [("approve", 0), ("reject", 1)])
def test_an_approval_lets_the_run_go_on_or_fails_it(box, verb, code):
    steps = [{"node": "ok", "approve": "Ship ${1 + 1}?"}, {"run": "true", "if": "false"}]
    box.settings({"workflows/w.yaml": {"steps": steps}})
    started = box.start("run", "w", "--json")
    wait_for(lambda: any("Ship 2?" in p.read_text() for p in box.home.glob("runs/*/record.json")))

    box.cli("runs", verb, "last", "--reason", "I read it")
    done = started.finish(code)

    assert done.output == {"decision": f"{verb.removesuffix('e')}ed", "reason": "I read it"}
    assert (done.error and done.error["class"]) == ("rejected" if code else None)
