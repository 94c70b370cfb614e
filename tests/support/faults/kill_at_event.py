"""Kill a runner as soon as it has written an event. Loaded as its `sitecustomize`."""

import os
import re
import signal
import sys
from pathlib import Path


def killed_at(box, event, how=signal.SIGKILL):
    """Return the environment in which a runner gets the signal `how` after writing `event`.

    `event` is a `seq`, a type, or a type and a step.
    """
    site = box.root / "killer"
    if not site.exists():
        site.mkdir()
        (site / "sitecustomize.py").symlink_to(Path(__file__))
    kind, _, step = str(event).partition(" ")
    named = f'"type":"{kind}"' + (f',"step":"{step}"' if step else "")
    mark = f'"seq":{kind},' if kind.isdigit() else named
    return {"PYTHONPATH": str(site), "KILL_AT": f"{int(how)} {mark}"}


def _arm(how, mark):
    real_write = os.write
    header = re.compile(rb'\{"seq":.*?"prev":')

    def write(descriptor, data):
        written = real_write(descriptor, data)
        if (found := header.match(data)) and mark in found[0]:
            os.kill(os.getpid(), int(how))
        return written

    os.write = write


# With --detach, the runner is the command's child, which inherits the variable.
if __name__ == "sitecustomize" and "KILL_AT" in os.environ and "--detach" not in sys.orig_argv:
    _arm(*os.environ.pop("KILL_AT").encode().split(b" ", 1))
