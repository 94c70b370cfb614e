"""The flags of the commands that set Agister up."""

import argparse

from agister.cli.parser import Parser


def init(init: Parser) -> None:
    init.set_defaults(handler="init:init")
    init.flag(
        "--repo", help="write this repository's test command, and its goals' setup, to .agister/"
    )
    init.value(
        "--command", "COMMAND", "with --repo: the test command, in place of the detected one"
    )
    init.value("--dir", "DIR", "with --repo: the repository that holds DIR", "directory")
    init.flag("--yes", "-y", help="do not ask before writing")


def install(install: Parser) -> None:
    install.set_defaults(handler="install:install")
    install.value("folder", "DIR", "a folder laid out like the settings", "directory", nargs="?")
    install.value("--restore", "STAMP", "undo the install that made this backup")
    install.flag("--yes", "-y", help="do not ask before writing")


def doctor(doctor: Parser) -> None:
    doctor.set_defaults(handler="doctor:doctor")
    doctor.reads_settings()


def demo(demo: Parser) -> None:
    demo.set_defaults(handler="demo:demo")
    about = "gate, goals or council: show that, in place of plain runs"
    demo.value("topic", "TOPIC", about, choices=("gate", "goals", "council"), nargs="?")
    about = "use the real claude or codex, which costs money, in place of a script"
    demo.value("--agent", "AGENT", about, choices=("claude", "codex"))
    demo.flag("--serve", help="open the web app on the scripted runs, goals or council")
    demo.value("--port", "N", "with --serve: listen on this port of 127.0.0.1 (0 is any)", type=int)


def completion(completion: Parser) -> None:
    completion.set_defaults(handler="completion:completion")
    completion.value("shell", "SHELL", "bash or zsh", choices=("bash", "zsh"))
    completion.add_argument("--names", help=argparse.SUPPRESS)
    completion.add_argument("--dir", default=".", help=argparse.SUPPRESS)
