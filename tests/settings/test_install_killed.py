import shutil
import signal
from itertools import count

import pytest

from agister.cli.main import main
from support.box import write
from support.faults.signal_at_file_operation import tripwire
from support.trees import settings_of, stamps_in

pytestmark = pytest.mark.slow

OLD = {"prompts/p.md": b"Old.\n"}
NEW = {"prompts/p.md": b"New.\n", "skills/s/SKILL.md": b"A skill.\n"}
EMPTY = {"schema": "agister.backup/v1", "created": [], "replaced": []}


@pytest.fixture
def source(box):
    write(box.root / "source", NEW)
    return box.root / "source"


def install(home, *args):
    """In this process, as each of the many kills is followed by two of these."""
    assert main(["install", "--yes", "--home", str(home), *map(str, args)]) == 0


def marked(home):
    return [path.parent.name for path in home.glob("backups/[0-9]*/pending")]


def test_a_kill_before_any_file_operation_leaves_home_whole_or_restorable(box, source):
    seen = set()
    for number in count(1):
        home, twin = box.root / f"home-{number}", box.root / f"twin-{number}"
        write(home, OLD | {f"backups/{old}/backup.json": EMPTY for old in range(10, 15)})
        env = tripwire(box, home, number, signal.SIGKILL)
        done = box.cli("install", source, "--yes", "--home", home, env=env, code=None)
        if done.code == 0:
            break
        assert done.code == -signal.SIGKILL
        shutil.copytree(home, twin)
        state = settings_of(home)
        assert state["prompts/p.md"] in (b"Old.\n", b"New.\n")
        assert state in (OLD, NEW) or marked(home)
        seen.add("old" if state == OLD else "new" if state == NEW else "between")

        install(home, "--restore", stamps_in(home)[-1])
        assert (settings_of(home), marked(home)) == (OLD, [])
        assert not (home / "skills/s").exists()
        install(twin, source)
        assert (settings_of(twin), marked(twin)) == (NEW, [])
    assert seen == {"old", "between", "new"}
    assert settings_of(home) == NEW


def test_a_cut_off_install_is_reported_until_it_is_dealt_with(box, source):
    box.settings(OLD)
    box.cli("install", source, "--yes", env=tripwire(box, box.home / "skills", 1, 9), code=-9)
    (stamp,) = marked(box.home)
    for number in range(6):
        write(box.root / "other", {"prompts/other.md": str(number)})
        install(box.home, box.root / "other")
    assert f"--restore {stamp}" in box.cli("check").out
    assert f"--restore {stamp}" in box.cli("doctor", code=1).out

    # Undoing it may be cut off too.
    env = tripwire(box, box.home / "prompts", 3, signal.SIGKILL)
    box.cli("install", "--restore", stamp, "--yes", env=env, code=-9)
    install(box.home, "--restore", stamp)
    assert settings_of(box.home) == OLD | {"prompts/other.md": b"5"}
    assert marked(box.home) == []
