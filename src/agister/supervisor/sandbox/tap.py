"""A short process beside a sandbox, which gives the runner raw TCP sockets of its network.

Nothing in a sandbox may open one. The user who made it may, by entering its namespaces, but only
in a process with one thread, and with no way back. Its arguments are two descriptors: on the first,
`inside.py` sends its network and waits for this process to end, and the second takes the reports.
"""

import ctypes
import fcntl
import socket
import sys

_NS_GET_USERNS = 0xB701


def main() -> None:
    inside, reports = (socket.socket(fileno=int(each)) for each in sys.argv[1:])
    setns = ctypes.CDLL(None).setns  # `os` has it from Python 3.12
    for network in socket.recv_fds(inside, 1, 1)[1]:
        if setns(fcntl.ioctl(network, _NS_GET_USERNS), 0) or setns(network, 0):
            return
        for family in (socket.AF_INET, socket.AF_INET6):  # the second may be switched off
            with socket.socket(family, socket.SOCK_RAW, socket.IPPROTO_TCP) as tap:
                socket.send_fds(reports, [b"tap\n"], [tap.fileno()])
