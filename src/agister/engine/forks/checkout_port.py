"""Choose a TCP port for a fork that no other live fork on this machine has.

A fork gets the first of ten ports. It claims them by binding the last one for UDP, which needs no
file, holds across runs and homes, and ends with the process.
"""

import errno
import random
import socket

from agister.common.errors import RunError

# Below the ports that the system hands to outgoing connections.
_FIRSTS = range(20000, 32000, 10)
_HOST = "127.0.0.1"


class Port:
    def __init__(self, preferred: int | None = None) -> None:
        self._claim = socket.socket(type=socket.SOCK_DGRAM)
        for number in [*filter(None, [preferred]), *random.sample(_FIRSTS, len(_FIRSTS))]:
            with socket.socket() as server:
                if _binds(server, number) and _binds(self._claim, number + _FIRSTS.step - 1):
                    self.number = number
                    return
        self.close()
        cause = f"no port from {_FIRSTS.start} to {_FIRSTS.stop} is free for a fork"
        raise RunError("setup", cause, "run fewer forks at once")

    def close(self) -> None:
        self._claim.close()


def _binds(own: socket.socket, number: int) -> bool:
    try:
        own.bind((_HOST, number))
    except OSError as error:
        return error.errno != errno.EADDRINUSE  # a sandbox may have no network to share
    return True
