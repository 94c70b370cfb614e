"""Signal a command just before one of its file operations. Loaded as its `sitecustomize`."""

import os
import sys
from pathlib import Path

CHANGES = ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod", "shutil.rmtree")


def tripwire(box, folder, number, signal):
    """Return the environment that sends `signal` before change `number` under `folder`."""
    site = box.root / "tripwire"
    if not site.exists():
        site.mkdir()
        (site / "sitecustomize.py").symlink_to(Path(__file__))
    return {"PYTHONPATH": str(site), "TRIPWIRE": f"{number} {int(signal)} {folder}"}


def _arm(number, signal, folder):
    left = int(number)

    def hook(event, args):
        nonlocal left
        writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in CHANGES) and str(args[0]).startswith(folder):
            left -= 1
            if left == 0:
                os.kill(os.getpid(), int(signal))

    sys.addaudithook(hook)


if __name__ == "sitecustomize":
    _arm(*os.environ["TRIPWIRE"].split(" ", 2))
