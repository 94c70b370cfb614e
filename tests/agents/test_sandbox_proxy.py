"""Real clients find the sandbox's proxy, start under its limits, and are stopped as outside."""

import os
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path

import pytest

from support.box import wait_for
from support.confined import Place, echo_server, resolve_to_loopback
from support.processes import working_in
from support.real.agents import workflow

EVERY = "AGISTER_TEST_EVERY_AGENT" in os.environ


@pytest.mark.parametrize("runtime", ["claude"] + ["codex", "opencode"] * EVERY)
def test_a_cli_reaches_its_model_by_proxy_and_is_cancelled_cleanly(runtime, box, server, programs):
    # Only the user's proxy, which the server also plays, knows this name.
    address, server.url = server.url, "http://model.test"
    cli = import_module(f"support.drivers.{runtime}").Driver(box, server)
    box.env |= {"HTTP_PROXY": address, "HTTPS_PROXY": address}
    workflow(
        box,
        tools={"require": ["process.execute"]},
        workspace={"access": "read-write"},
        sandbox={"memory": "2G", "pids": 256, "domains": ["model.test"], "read": [str(cli.cache)]},
    )
    server.script(cli.shell("setsid tail -f README.md & tail -f README.md"))
    running = box.start("run", "w", "--json")
    wait_for(lambda: working_in(box.repo).count("tail") == 2 or running.process.poll() is not None)

    running.process.send_signal(signal.SIGINT)

    done = running.finish(2)
    assert done.error["class"] == "cancelled"
    assert server.requests[0].headers["host"] == "model.test"
    assert working_in(box.repo) == []
    if runtime == "claude":  # which reports its cost only on SIGINT
        assert done.call["turns"][0]["cost"]["usd"] > 0


if EVERY:

    def test_node_npm_and_pip_use_the_proxy(tmp_path, monkeypatch, programs):
        place = Place(tmp_path.resolve())
        resolve_to_loopback(monkeypatch, "packages.test")
        cache = Path(os.environ["AGISTER_TEST_CACHE"])
        node = (cache / "more-agents/node_modules/.bin/node").resolve()
        npm = Path(shutil.which("npm")).resolve()
        with echo_server() as server:
            url = f"http://packages.test:{server.port}"
            script = f"""
                '{node}' -e 'fetch("{url}/node")'
                '{npm}' view --cache "$TMPDIR" --fetch-retries 0 --registry {url} by-npm
                '{sys.executable}' -m pip download --retries 0 --trusted-host packages.test \
                    --disable-pip-version-check --index-url {url} by-pip
            """
            readable = [node, npm.parents[1], Path(sys.prefix), Path(sys.base_prefix)]
            domains = ["packages.test", f"127.0.0.1:{server.port}"]
            ran = place.run(script, domains=domains, readable=readable)
        paths = {line.split()[1].strip("/") for line, _ in server.seen}
        assert paths >= {"node", "by-npm", "by-pip"}, ran.out
