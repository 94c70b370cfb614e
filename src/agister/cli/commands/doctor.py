"""`agister doctor`."""

from agister.cli.output import print_json, print_result
from agister.cli.parser import Arguments, Parser

_NO_LOGIN = "not checked: whether an agent CLI is logged in; its first run will say"


def add_arguments(parser: Parser) -> None:
    parser.add_dir_and_json()


def run(args: Arguments) -> int:
    from agister.operations.setting_up.doctor import diagnose

    checks = diagnose(args.home_dir, args.directory)
    healthy = all(check.status != "problem" for check in checks)
    if args.json:
        print_json({"ok": healthy, "checks": checks, "note": _NO_LOGIN})
    else:
        width = max(len(check.name) for check in checks)
        for check in checks:
            print_result(f"{check.status:8}{check.name:{width}}  {check.detail}")
            if check.fix:
                print_result(f"{'':{width + 10}}fix: {check.fix}")
        print_result(_NO_LOGIN)
    return 0 if healthy else 1
