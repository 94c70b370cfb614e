"""Find the ports of the host's loopback that a program tried in vain, without the proxy.

The sandbox has a loopback of its own, so its kernel refuses such a connection. This module only
watches the kernel's answers, and never holds a port that the program may want for a server.
"""

import asyncio
import socket
import struct
from array import array
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

_SYN, _RST, _ACK = 0x02, 0x04, 0x10
_SO_ATTACH_FILTER = 26
_HEADER_AT = {socket.AF_INET: 20, socket.AF_INET6: 0}  # TCP's, in what a raw socket reads
_LOOPBACK = ("127.0.0.1", "::1")
_BATCH = 1024  # more packets than a socket holds
_LISTENING = "0A"


class LoopbackWatch:
    def __init__(self) -> None:
        self._taps: list[socket.socket] = []
        self._refused: set[int] = set()  # while the host listened there
        self._answered: set[int] = set()

    def watch(self, tap: socket.socket) -> None:
        """Take over a raw TCP socket of the sandbox's network."""
        self._taps.append(tap)
        tap.setblocking(False)
        _keep_only_handshakes(tap)
        asyncio.get_running_loop().add_reader(tap, self._read, tap)

    def close(self) -> list[int]:
        """Return the refused ports. Only now is it known that none was a server yet to start."""
        for tap in self._taps:
            asyncio.get_running_loop().remove_reader(tap)
            with tap:
                self._read(tap)
        return sorted(self._refused - self._answered)

    def _read(self, tap: socket.socket) -> None:
        closed = set()
        with suppress(OSError, struct.error):
            for _ in range(_BATCH):
                packet, (address, *_) = tap.recvfrom(64)
                port, sequence, flags = struct.unpack_from(
                    "!H2xI5xB", packet, _HEADER_AT[tap.family]
                )
                if flags & _SYN and flags & _ACK:
                    self._answered.add(port)
                elif flags & _RST and sequence == 0 and address in _LOOPBACK:
                    closed.add(port)
        # Where the host has no server either, the sandbox is not why the connection failed.
        if closed := closed - self._answered - self._refused:
            self._refused |= closed.intersection(_ports_of_host())


def _keep_only_handshakes(tap: socket.socket) -> None:
    """Have the kernel drop each packet that has neither SYN nor RST, with a classic BPF filter."""
    steps = (
        (0x30, 0, 0, _HEADER_AT[tap.family] + 13),  # load the flags
        (0x45, 0, 1, _SYN | _RST),  # skip a step if neither is set
        (0x06, 0, 0, 64),  # keep this many bytes
        (0x06, 0, 0, 0),  # drop it
    )
    code = array("B", b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), code.buffer_info()[0])
    tap.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)


def _ports_of_host() -> Iterator[int]:
    for name in ("tcp", "tcp6"):
        with suppress(OSError), Path("/proc/net", name).open() as table:
            rows = map(str.split, islice(table, 1, None))
            for row in takewhile(lambda row: row[3] == _LISTENING, rows):  # these come first
                yield int(row[1].rpartition(":")[2], 16)
