import signal
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from support.box import is_alive, wait_for

pytestmark = pytest.mark.slow


def naming(folder):
    processes = psutil.process_iter(["cmdline"])
    return [p for p in processes if str(folder) in " ".join(p.info["cmdline"] or ())]


def test_the_served_demo_shows_scripted_runs_and_leaves_nothing_running(box):
    box.program("browser", 'echo "$1" > "$NOTES/opened"')
    env = {"AGISTER_TOKEN": "demo-token", "BROWSER": "browser"}
    started = box.start("demo", "--serve", "--port", 0, cwd=box.root, env=env)
    link = urlsplit(started.process.stdout.readline().decode())
    address, headers = f"http://{link.netloc}/api/v1", {"Authorization": "Bearer demo-token"}

    with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as api:
        live, *finished = api.get("/runs").json()["runs"]
        loop, reuse, review, repair, _ = (api.get(f"/runs/{r['run_id']}").json() for r in finished)
        assert [run["status"] for run in finished] == ["completed"] * 4 + ["failed"]
        assert all("scripted" in run["tags"] and run["cost"]["usd"] == 0 for run in finished)
        assert "fix/2/review/judge" in [call["step"] for call in loop["calls"]]
        assert [call["step"] for call in reuse["calls"] if not call["reused_from"]] == ["tests"]
        assert review["result"]["output"]["items"]
        assert repair["calls"][0]["turns"][1]["kind"] == "verification_repair"

        body = {"workflow": "implement_default", "params": {"brief": "task.md"}}
        own = api.post("/runs", json=body).json()["run_id"]
        wait_for(lambda: api.get(f"/runs/{own}").json()["status"] == "completed")
        wait_for(lambda: api.get(f"/runs/{live['run_id']}").json()["approvals"])

    (home,) = (box.root / "tmp").glob("agister-demo-*/home")
    runners = naming(home)
    assert runners
    started.process.send_signal(signal.SIGHUP)
    started.finish(0)

    wait_for(lambda: not any(is_alive(process.pid) for process in runners))
    details = box.cli("runs", "show", live["run_id"], "--json", env={"AGISTER_HOME": str(home)})
    assert details.json["result"]["error"]["class"] == "cancelled"
    assert not (box.notes / "opened").exists()
    assert not box.home.exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--serve", "--agent", "claude"], "scripted runs only"), (["--port", "1"], "give --serve")],
)
def test_flags_that_do_not_go_together_are_refused(box, flags, message):
    assert message in box.cli("demo", *flags, code=64).err
