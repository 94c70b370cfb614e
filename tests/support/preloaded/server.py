"""Import Agister once, then fork for each command that arrives on the socket that is stdin."""

import atexit
import gc
import os
import pickle
import pkgutil
import runpy
import socket
import sys
from importlib import import_module

import agister

# Few commands load these, and every fork would pay for their libraries.
LEFT_OUT = ("api", "mcp", "web", "notifications.webhook_sender", "cli.terminal.live")
LEFT_OUT += ("deliverables.writers.docx", "deliverables.writers.pdf")
_exit_codes = []


def import_all(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if found.name.removeprefix("agister.") not in ("__main__", *LEFT_OUT):
            module = import_module(found.name)
            if found.ispkg:
                import_all(module)


def serve():
    """Answer each command with its pid, then its exit code. Only a fork returns."""
    with socket.socket(fileno=os.dup(0)) as channel, channel.makefile("rb") as commands:
        channel.sendall(b"ready\n")
        while streams := socket.recv_fds(channel, 1, 3)[1]:
            command = pickle.load(commands)
            if not (pid := os.fork()):
                return streams, *command
            for stream in streams:
                os.close(stream)
            channel.sendall(b"%d\n" % pid)
            channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def run(streams, args, cwd, env):
    """Do what `python -m agister` does, in a new session."""
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    os.environb.clear()
    os.environb.update(env)
    sys.argv[1:] = map(os.fsdecode, args)
    sys.path.insert(0, os.fsdecode(cwd))
    sys.orig_argv[1:] = ["-m", "agister", *sys.argv[1:]]
    if site := os.environ.get("PYTHONPATH"):
        runpy.run_path(f"{site}/sitecustomize.py", run_name="sitecustomize")
    gc.enable()
    try:
        runpy.run_module("agister", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        _exit_codes.append(end.code)
        raise


def exit_early():
    """After threads and other exit handlers, skip freeing the modules, which copies every page."""
    if _exit_codes and isinstance(_exit_codes[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_exit_codes[0])


if __name__ == "__main__":
    atexit.register(exit_early)
    gc.disable()
    import_all(agister)
    gc.freeze()
    run(*serve())
