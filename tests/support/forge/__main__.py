"""Start a mock forge and a scratch repository, for trials by hand.

Usage: PYTHONPATH=tests .venv/bin/python -m support.forge [github|gitlab] [script.py]
"""

import argparse
import code
import runpy
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from support.box import AGISTER, Box, link_tools
from support.forge.mock import MockForge


def scratch_box(root):
    for name in ("tools", "template"):
        (root / name).mkdir()
    link_tools(root / "tools")
    box = Box(root, root / "tools", root / "template")
    box.git("init", "-q", "-b", "main")
    box.commit({"README.md": "A repository.\n"})
    box.program("agister", f'exec {shlex.join(AGISTER)} "$@"')
    return box


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", choices=("github", "gitlab"), default="github")
    parser.add_argument(
        "script", nargs="?", help="run with `forge` and `box`, in place of a prompt"
    )
    arguments = parser.parse_args()
    with TemporaryDirectory(prefix="forge-") as folder:
        box = scratch_box(Path(folder).resolve())
        forge = MockForge(box.root / "forge", arguments.kind).connect(box)
        shell = shlex.join(["env", "-i", *map("=".join, box.env.items()), "bash", "--norc"])
        box.program("enter", f'cd {shlex.quote(str(box.repo))} && exec {shell} "$@"')
        print(f"{box.bin / 'enter'} is a shell in a clone of {forge.url}", file=sys.stderr)
        names = {"forge": forge, "box": box}
        try:
            if arguments.script:
                runpy.run_path(arguments.script, names)
            else:
                code.interact("Act on the forge with `forge`. Ctrl-D deletes it.", local=names)
        finally:
            box.close()
            forge.stop()


if __name__ == "__main__":
    main()
