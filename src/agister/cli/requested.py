"""The runner behind `engine.background`: a request on stdin, and the run's id on stdout."""

import sys
from pathlib import Path

import msgspec

from agister.cli.foreground import detach
from agister.cli.output import print_json
from agister.common.errors import AgisterError
from agister.record.request import Request

if __name__ == "__main__":
    try:
        request = msgspec.json.decode(sys.stdin.buffer.read(), type=Request)
        print_json({"run_id": detach(request, Path(sys.argv[1]), quiet=True).run_id})
    except AgisterError as error:
        print_json({"error": str(error), "exit_code": error.exit_code})
