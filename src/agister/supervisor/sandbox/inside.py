"""The first process in a sandbox. It starts the program, signals it, and reports how it ended.

Both sandbox tools turn a signal into an exit code, and their own failures into another. So the
runner believes only this module's reports, one a line: `starting`, `unstarted ERRNO CULPRIT`,
`ended WAIT_STATUS` or `broken TEXT`. Each byte from the runner is a signal for the program.

Its arguments are REQUEST, ORDERS and REPORTS, each a descriptor or a path, and then any socket to
`tap.py`. Python's start is most of a sandbox's cost, so its top imports only modules that are
written in C.
"""

import marshal
import posix
import select
import sys
import time

_SIGINT, _SIGKILL, _SIGPIPE, _SIGTERM, _SIGXFSZ = 2, 9, 13, 15, 25  # `signal` is slow to import
_ENOENT = 2
_TICK = 0.05  # between two looks for orphans that have ended
_TERM_GRACE = 0.5  # for what the program leaves, as outside a sandbox
_EVERY_PROCESS = 1  # as a group; only process 1 of a namespace may use it


def _open(name: str, flags: int) -> int:
    descriptor = int(name) if name.isdigit() else posix.open(name, flags)
    posix.set_inheritable(descriptor, False)
    return descriptor


def _hand_over(channel: int, ports: list[int], watched: list[bytes]) -> None:
    """Send the runner listening sockets of this network, and the folders that show what is used."""
    import socket

    sender = socket.socket(fileno=posix.dup(channel))

    def send(line: bytes, descriptor: int) -> None:
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptor.to_bytes(4, sys.byteorder))
        sender.sendmsg([line], [rights])
        posix.close(descriptor)

    for port in ports:
        for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            try:
                listener = socket.socket(family)
                listener.bind((address, port))
                listener.listen(128)
            except OSError as error:
                if family == socket.AF_INET:  # IPv6 may be switched off
                    raise OSError(f"it cannot listen on port {port}: {error.strerror}") from None
            else:
                send(b"listener\n", listener.detach())
    for folder in watched:
        send(b"folder\n", posix.open(folder, posix.O_RDONLY))
    sender.close()


def _wait_for_tap(descriptor: int) -> None:
    """Send `tap.py` this network, and wait until it has ended, so that no connection is missed."""
    import socket

    network = posix.open("/proc/self/ns/net", posix.O_RDONLY)
    with socket.socket(fileno=descriptor) as tap:
        try:
            socket.send_fds(tap, [b"n"], [network])
            tap.recv(1)
        except ConnectionError:  # it failed, which costs events but opens nothing
            pass
    posix.close(network)


def _limit_tasks(tasks: int) -> None:
    import resource

    ceiling = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    if ceiling == resource.RLIM_INFINITY or tasks < ceiling:
        resource.setrlimit(resource.RLIMIT_NPROC, (tasks, tasks))


def _spawn(paths: list[bytes], argv: list[bytes], env: dict[bytes, bytes]) -> int:
    """Start the first of the paths that will start, or raise the most telling error."""
    ignored = (_SIGPIPE, _SIGXFSZ, _SIGINT)  # by Python, and in a background job
    errors: list[OSError] = []
    for path in paths:
        if len(paths) > 1 and not posix.access(path, posix.F_OK):
            # A folder on PATH that this user may not enter says nothing about the program.
            errors.append(FileNotFoundError(_ENOENT, posix.strerror(_ENOENT)))
            continue
        try:
            posix.stat(path)
            return posix.posix_spawn(path, argv, env, setpgroup=0, setsigdef=ignored)
        except OSError as error:
            errors.append(error)
    telling = [each for each in errors if type(each) not in (FileNotFoundError, NotADirectoryError)]
    raise (telling or errors[-1:])[0]


def _signal_group(group: int, number: int) -> None:
    try:  # noqa: SIM105
        posix.kill(-group, number)
    except (ProcessLookupError, PermissionError):
        pass


def _wait(child: int, orders: int) -> int:
    """Pass signals on and reap orphans until the program ends. Returns its wait status."""
    sources, tick = [orders], _TICK
    try:
        sources.append(posix.pidfd_open(child))
    except (AttributeError, OSError):  # only Linux 5.3 and later have it
        tick = _TICK / 5
    while True:
        pid, status = posix.waitpid(-1, posix.WNOHANG)
        if pid == child:
            return status
        if not pid and orders in select.select(sources, [], [], tick)[0]:
            numbers = posix.read(orders, 1)
            if not numbers:  # the runner has died
                _signal_group(child, _SIGKILL)
                posix._exit(1)
            is_for_all = numbers[0] == _SIGKILL and posix.getpid() == 1
            _signal_group(_EVERY_PROCESS if is_for_all else child, numbers[0])


def _end_the_rest() -> None:
    """Give the namespace's other processes a moment. The kernel kills them when this one exits."""
    _signal_group(_EVERY_PROCESS, _SIGTERM)
    deadline = time.monotonic() + _TERM_GRACE
    try:
        while time.monotonic() < deadline:
            if not posix.waitpid(-1, posix.WNOHANG)[0]:
                time.sleep(0.005)
    except ChildProcessError:
        pass


def _run(orders: int, reports: int) -> None:
    with open(_open(sys.argv[1], posix.O_RDONLY), "rb") as file:
        paths, argv, env, cwd, ports, tasks, watched = marshal.loads(file.read())
    for name, value in posix.environ.items():  # the supervisor's mark
        if name.startswith(b"AGISTER_OWNER_"):
            env[name] = value
    if proxy := posix.environ.get(b"HTTP_PROXY"):  # only srt knows its way to the runner's proxy
        env = {name: proxy if value == b"$HTTP_PROXY" else value for name, value in env.items()}
    if ports or watched:
        _hand_over(reports, ports, watched)
    if sys.argv[4:]:
        _wait_for_tap(int(sys.argv[4]))
    if tasks:
        _limit_tasks(tasks)
    posix.write(reports, b"starting\n")  # any output from here on is the program's
    try:
        posix.chdir(cwd)
        child = _spawn(paths, argv, env)
    except OSError as error:
        culprit = b"cwd" if error.filename is cwd else b"program"
        posix.write(reports, b"unstarted %d %b\n" % (error.errno or 0, culprit))
        return
    # The copy has a low number, which select() needs.
    posix.write(reports, b"ended %d\n" % _wait(child, posix.dup(orders)))
    if watched:
        posix.read(orders, 1)  # the runner takes a last look at what is left
    if posix.getpid() == 1:
        _end_the_rest()


def main() -> None:
    orders, reports = _open(sys.argv[2], posix.O_RDONLY), _open(sys.argv[3], posix.O_WRONLY)
    try:
        _run(orders, reports)
    except Exception as error:
        posix.write(reports, b"broken %b\n" % str(error).encode(errors="replace"))
    posix._exit(0)
