"""`agister serve`."""

import os
import re
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from agister.cli.output import print_json, print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.engine.project import project_in
from agister.record.store import Store
from agister.web.tokens import has_token_form


def add_arguments(parser: Parser) -> None:
    about = "listen on this port of 127.0.0.1 (default: 7420 or the next free one; 0 is any)"
    parser.value("--port", "N", about, type=int)
    about = "let runs start in this repository too, beside the current one; repeat for more"
    parser.many("--dir", "DIR", about, "directory")
    parser.flag("--json", help="print the address and the sign-in link as JSON")


def run(args: Arguments) -> int:
    home, here = args.home_dir, Path.cwd()
    others = [project_in(Path(directory), home).directory for directory in args.dir]
    # A current directory that is in no repository is served only if no --dir is given.
    current = [here] if not others or project_in(here, home).repository else []
    return serve_until_stopped(home, [*current, *others], args)


def serve_until_stopped(
    home: Path,
    directories: Sequence[Path],
    args: Arguments,
    on_link: Callable[[str], object] = lambda link: None,
    stopping: str = "stops only the server",
    page: str | None = None,
) -> int:
    """Serve on `args.port`, and print the sign-in link as `args.json` says."""
    token = _token()
    from agister.web import server  # slow, so after the checks
    from agister.web.site import Site

    with server.listen(args.port) as listener:
        places = tuple(dict.fromkeys(directories))
        site = Site(Store(home), places, token=token, port=listener.getsockname()[1])

        def announce() -> None:
            print_note(f"runs can be started in {', '.join(map(str, places))}; Ctrl-C {stopping}")
            onward = f"&next={quote(page)}" if page else ""
            link = f"{site.address}/login?token={quote(token, safe='')}{onward}"
            if args.json:
                print_json({"address": site.address, "link": link, "home": str(home)})
            else:
                print_result(link)
            on_link(link)

        server.serve(site, listener, announce)
    return 0


def _token() -> str:
    """Take the token out of the environment, where an agent could use it to approve its work."""
    token = os.environ.pop("AGISTER_TOKEN", None) or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[!-~]+", token):
        fix = "use printable ASCII with no space, or unset it to have one made"
        raise AgisterError(f"AGISTER_TOKEN cannot travel in a header; {fix}")
    if has_token_form(token):  # it would get every scope, and outlast its revoke
        cause = "AGISTER_TOKEN holds a stored token, which cannot be the server's own"
        raise AgisterError(cause, "unset it, as the server takes stored tokens anyway")
    return token
