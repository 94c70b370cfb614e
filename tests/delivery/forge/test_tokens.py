"""The logins of gh and glab reach an agent only when they are asked for."""

import pytest

from agister.delivery.forge.interface import NoLogin
from support.box import write

pytestmark = pytest.mark.slow

NAMES = "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITLAB_TOKEN CI_JOB_TOKEN NPM_TOKEN".split()  # noqa: SIM905
TOKENS = {name: f"dummy-{name.lower()}-4711" for name in NAMES}
SEEN = "env | grep _TOKEN= | cut -d= -f1 | sort"


def test_an_agent_gets_only_the_tokens_that_it_names_or_needs_and_none_is_recorded(box):
    box.env |= TOKENS
    box.program("copilot", SEEN)
    box.agent("plain", SEEN)
    box.agent("named", f"{SEEN}; echo $GH_TOKEN >&2", forge_tokens=["GH_TOKEN"])
    box.agent("set", SEEN, env={"GITLAB_TOKEN": "dummy-of-its-own"})
    box.agent("copilot", "", command=["copilot"])
    box.agent("own", "", command=["copilot"], env={"COPILOT_GITHUB_TOKEN": "dummy-of-its-own"})
    expected = {
        "plain": [],
        "named": ["GH_TOKEN"],
        "set": ["GITLAB_TOKEN"],
        "copilot": ["GH_TOKEN", "GITHUB_TOKEN"],
        "own": ["COPILOT_GITHUB_TOKEN"],
    }
    steps = [{"node": name, "ask": "Look.", "agent": name} for name in expected]
    steps.append({"node": "command", "run": f"{SEEN}; echo $GITLAB_TOKEN >&2"})
    box.settings({"workflows/w.yaml": {"steps": steps}})

    done = box.run()

    for name, tokens in expected.items():
        assert done.calls[name]["result"]["output"].split() == [*tokens, "NPM_TOKEN"], name
    assert set(done.output["stdout"].split()) == set(NAMES)
    stored = b"".join(path.read_bytes() for path in box.home.rglob("*") if path.is_file())
    assert b"-4711" not in stored

    box.agent("named", SEEN, forge_tokens=["GH_TOKN"])
    refused = box.cli("check", code=64)
    assert "forge_tokens[0]: names no token of gh or glab" in refused.out + refused.err


def test_a_sandbox_hides_stored_logins_wherever_they_are(box):
    shared, home = box.root / "shared", box.root / "user"
    box.env |= TOKENS | {"GH_CONFIG_DIR": f"{shared}/own", "XDG_CONFIG_HOME": str(shared)}
    logins = [shared / "own", shared / "glab-cli", home / ".config/gh", box.repo / ".git/glab-cli"]
    others = [shared / "other", home / ".config/glab-cli"]
    for folder in (*logins, *others):
        write(folder, {"login": f"{folder}\n"})
    files = " ".join(f"{folder}/login" for folder in (*logins, *others))
    read = [str(shared), "~/.config", "~/.config/glab-cli"]
    box.one_call(sandbox={"read": read, "env": ["GITLAB_*"]})
    box.agent("a", f"cat {files} 2>/dev/null; {SEEN}", forge_tokens=["GH_TOKEN"])

    assert box.run().output.split() == [*map(str, others), "GH_TOKEN", "GITLAB_TOKEN"]


def test_a_token_that_is_meant_for_one_host_is_not_sent_to_another(box, any_forge, connect):
    is_github = any_forge.kind == "github"
    host, token = (
        ("GH_HOST", "GH_ENTERPRISE_TOKEN") if is_github else ("GITLAB_HOST", "GITLAB_TOKEN")
    )
    any_forge.log_out()
    box.env |= {host: any_forge.host, token: any_forge.token}
    assert connect(any_forge).login() == "me"
    box.env[host] = "other.test"
    with pytest.raises(NoLogin, match=f"auth login --hostname {any_forge.host}"):
        connect(any_forge).login()
    for alias in () if is_github else ("GITLAB_URI", "GL_HOST"):
        box.env |= {host: "", alias: "https://other.test", "GITLAB_API_HOST": "api.other.test"}
        with pytest.raises(NoLogin, match=f"auth login --hostname {any_forge.host}"):
            connect(any_forge).login()
        del box.env[alias]


def test_doctor_names_the_forge_its_program_and_the_tokens_kept_back(box):
    def lines(**env):
        checks = box.cli("doctor", "--json", code=None, env=env).json["checks"]
        return {c["name"]: (c["status"], c["detail"]) for c in checks if "forge" in c["name"]}

    box.git("remote", "add", "origin", "https://me:dummy-4711@gitlab.test/acme/team/widgets.git")
    found = lines(**TOKENS)
    assert found["forge"][0] == "warning"
    assert found["forge"][1].startswith("gitlab.test/acme/team/widgets needs glab")
    assert "GITLAB_TOKEN" in found["forge tokens"][1]
    assert "4711" not in str(found)
    box.program("glab", "exit 1")
    assert [status for status, _ in lines().values()] == ["ok"]
