"""What a program under bubblewrap can read and write."""

import os
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from agister.supervisor.sandbox import bubblewrap
from support.box import write
from support.confined import PYTHON, run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")]

CONNECT = """
import socket, sys
for path in sys.argv[1:]:
    print(socket.socket(socket.AF_UNIX).connect_ex(path) == 0)
"""


@pytest.fixture
def outside_tmp():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def test_a_writer_changes_only_its_worktree_and_temp_folder(place, outside_tmp):
    write(outside_tmp, {"public": "p"})
    allowed = [
        "echo 1 > made && ln made vendor/lib/linked",  # so the worktree is one file system
        'echo 1 > "$TMPDIR/made"',
        f"echo 1 > /tmp/private-{os.getpid()}",
        f"cat .git/config vendor/lib/.git {outside_tmp}/public",
        "grep -q 'CapEff:.0*$' /proc/self/status && grep -q 'NoNewPrivs:.1' /proc/self/status",
        'test -z "$(ls -A /run)"',
    ]
    denied = [
        *("cat ~/key", "echo 1 > ~/made", f"echo 1 > {place.root}/made"),
        *(f"echo 1 > {outside_tmp}/made", "echo 1 > .git/config", "echo 1 > vendor/lib/.git"),
        *("mv .git moved", "rm vendor/lib/.git", "mv vendor/lib moved", "mv vendor moved"),
        *("test -w /proc/sys/kernel/core_pattern", "test -r /etc/shadow -a -s /etc/shadow"),
        *(f"test -e /proc/{os.getpid()}/environ", "true < /dev/tty"),
    ]

    assert place.succeeding(allowed + denied) == allowed
    assert (place.work / "made").exists()
    assert (place.temp / "made").exists()
    assert not Path(f"/tmp/private-{os.getpid()}").exists()


def test_the_innermost_path_decides_and_links_lead_only_to_what_is_listed(place):
    home = place.home
    write(home, {"dots/tool/bin": "b", "dots/tool/secret": "s", "dots/other": "o", "own/key": "k"})
    (home / ".tool").symlink_to("dots/tool")
    (place.work / "planted").symlink_to(home / "dots/other")
    allowed = ["cat ~/.tool/bin", "echo 1 > ~/passing", "echo 1 > ~/.tool/state/kept"]
    denied = ["cat ~/.tool/secret", "cat ~/key", "cat planted", "cat ~/own/key", "touch ~/own/x"]
    (home / ".tool/state").mkdir()

    succeeded = place.succeeding(
        allowed + denied,
        throwaway=[home],
        hidden=[home / ".tool/secret", home / "own"],
        readable=[home / ".tool", place.work / "planted"],
        writable=[place.work, home / ".tool/state"],
    )

    assert succeeded == allowed
    assert (home / "dots/tool/state/kept").exists()
    assert not (home / "passing").exists()


def test_a_socket_of_the_host_answers_only_in_a_writable_folder(place, outside_tmp):
    (outside_tmp / "shared").mkdir()
    paths = [str(outside_tmp / "a daemon"), str(outside_tmp / "shared/socket")]
    with socket.socket(socket.AF_UNIX) as daemon, socket.socket(socket.AF_UNIX) as shared:
        for server, path in zip((daemon, shared), paths, strict=True):
            server.bind(path)
            server.listen()
        ran = place.run(
            [*PYTHON, "-c", CONNECT, *paths], writable=[place.work, Path(paths[1]).parent]
        )
    assert ran.out.split() == ["False", "True"]


def test_a_socket_that_goes_during_the_start_costs_nothing(place, outside_tmp, monkeypatch):
    path, real = outside_tmp / "socket", bubblewrap.launch

    def launch_and_lose_it(*args):
        launch = real(*args)
        path.unlink(missing_ok=True)
        return launch

    monkeypatch.setattr(bubblewrap, "launch", launch_and_lose_it)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        ran = run(place.program("cat", b"the prompt"))
    assert (ran.exit.code, ran.out) == (0, "the prompt")
