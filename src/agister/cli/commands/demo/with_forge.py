"""Agister's command line, with the scripted forge of the folder that the first argument names.

Only this program uses that forge, so no setting, variable or repository can select it.
"""

import sys
from pathlib import Path

from agister.cli.commands.demo.scripted_forge import ScriptedForge
from agister.cli.main import main
from agister.delivery.forge.connect import use_forge

if __name__ == "__main__":
    use_forge(ScriptedForge(Path(sys.argv[1])))
    raise SystemExit(main(sys.argv[2:]))
