"""An installed package can bring an adapter."""

import pytest

from support.box import write

ADAPTER = """
from agister.runtimes.protocol import Capabilities, Send, TurnReport

CAPABILITIES = Capabilities(
    command=("cat",), enforces=False, keeps_session=False, line_by_line=False
)

def start(turn):
    return Shouting(turn)

class Shouting:
    def __init__(self, turn):
        self.argv, self.env, self.opening = list(turn.command), {}, Send.only(turn.message)
        self.output = b""

    def read(self, output):
        self.output += output
        return ()

    def finish(self, exit_code, stderr):
        return TurnReport(self.output.decode().upper())
"""


def install(box, source, adapter="shout"):
    """Install a package with the adapters `shout` and `command`, and have agent `a` use one."""
    entry_points = "[agister.runtimes]\nshout = shouting\ncommand = shouting\n"
    package = {
        "shouting.py": source,
        "shouting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: shouting\nVersion: 1.0\n",
        "shouting-1.0.dist-info/entry_points.txt": entry_points,
    }
    write(box.notes / "site", package)
    box.env["PYTHONPATH"] = str(box.notes / "site")
    box.one_call()
    box.settings({"runtimes/loud.yaml": {"adapter": adapter}, "agents/a.yaml": {"runtime": "loud"}})


def test_a_workflow_runs_through_an_installed_adapter(box):
    install(box, ADAPTER)
    assert "DO THE WORK." in box.run().output


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import absent", "cannot be loaded: ModuleNotFoundError: No module named 'absent'"),
        ("CAPABILITIES = {}", "needs CAPABILITIES and start"),
    ],
)
def test_a_broken_adapter_is_named_and_harms_no_built_in_one(box, source, problem):
    install(box, source)
    error = box.run(code=3).error
    assert error["class"] == "settings"
    assert "loud.yaml:2: adapter: the adapter 'shout' of the package shouting" in error["message"]
    assert problem in error["message"]
    box.agent("a", "echo built in")
    assert box.run().output.strip() == "built in"


def test_a_misspelt_adapter_gets_the_installed_name(box):
    install(box, ADAPTER, adapter="shuot")
    assert "did you mean shout?" in box.run(code=3).error["message"]
