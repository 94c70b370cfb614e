"""Stop before and after each write of a goal, until the test answers. Loaded as `sitecustomize`."""

import os
import socket
from pathlib import Path


def reporting_writes(box, port):
    """Return the environment in which Agister reports its pid and those writes to a local port."""
    site = box.root / "reporter"
    site.mkdir()
    (site / "sitecustomize.py").symlink_to(Path(__file__))
    return {"PYTHONPATH": str(site), "REPORT_WRITES_TO": str(port)}


def _arm(port):
    real = Path.replace

    def report(line):
        with socket.socket() as connection:
            connection.connect(("127.0.0.1", port))
            connection.sendall(line)
            connection.recv(1)

    def replace(source, target):
        if Path(target).name != "goal.json":
            return real(source, target)
        report(b"before a write\n")
        done = real(source, target)
        report(b"after a write\n")
        return done

    Path.replace = replace
    report(b"started %d\n" % os.getpid())


if __name__ == "sitecustomize" and "REPORT_WRITES_TO" in os.environ:
    _arm(int(os.environ.pop("REPORT_WRITES_TO")))
