"""What an agent's CLI needs in a sandbox, and the helpers with which adapters say so."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

_URL_KEYS = ("baseurl", "base_url", "api", "api_base", "api-base", "openai-api-base")


class SandboxNeeds(Struct, kw_only=True):
    reads: list[Path] = []
    writes: list[Path] = []
    hidden: list[Path] = []  # its own folders, which may lie outside the home, and denied paths
    variables: list[str] = []  # patterns of the secret-named variables that it reads
    hosts: list[str] = []  # of its model and its login, each as host:port
    quiet_hosts: list[str] = []  # patterns of those that it tries unasked, and works without
    env: dict[str, str] = {}
    # A link to each login file. The CLI may replace one as it renews a token.
    logins: dict[Path, Path] = {}
    shared_sessions: list[Path] = []  # links to folders that hold other projects' sessions too

    def keep_sessions_in(self, folder: Path) -> None:
        """Lead each link of `shared_sessions` to a new place in `folder`."""
        for link in filter(Path.is_symlink, self.shared_sessions):
            shared, own = link.readlink(), folder / link.name
            own.mkdir(mode=0o700, parents=True, exist_ok=True)
            link.unlink()
            link.symlink_to(own)
            self.reads = [path for path in self.reads if not path.is_relative_to(shared)]
            self.writes = [*(path for path in self.writes if path != shared), own]

    def stand_in(
        self,
        own: Path,
        real: Path,
        *,
        reads: Iterable[str] = (),
        logins: Iterable[str] = (),
        sessions: Iterable[str] = (),
    ) -> str:
        """Make the folder `own`, with links to these entries of `real`, and return its path.

        A CLI writes all over its folder, and reads its settings there in later sessions. So it
        gets one that is thrown away.
        """
        own.mkdir(parents=True, exist_ok=True)
        self.hidden.append(real)
        for name in (sessions := list(sessions)):
            with suppress(OSError):  # then the CLI could not have saved its session either
                (real / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        logins = list(logins)
        for name in (*reads, *logins, *sessions):
            if (real / name).exists():
                (own / name).parent.mkdir(parents=True, exist_ok=True)
                (own / name).symlink_to(real / name)
                is_written = name in logins or name in sessions
                (self.writes if is_written else self.reads).append(real / name)
                if name in logins:
                    self.logins[own / name] = real / name
        return str(own)


def hosts_of(*urls: Any) -> list[str]:
    """Return `host:port` for each value that is an HTTP or WebSocket address."""
    hosts = []
    for url in urls:
        with suppress(ValueError):
            parts = urlsplit(url if isinstance(url, str) else "")
            if parts.hostname and parts.scheme in ("http", "https", "ws", "wss"):
                host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
                hosts.append(f"{host}:{parts.port or (443 if parts.scheme[-1:] == 's' else 80)}")
    return hosts


def base_urls(config: Any, depth: int = 6) -> Iterator[Any]:
    """Yield the base URL of each provider in a CLI's configuration."""
    if isinstance(config, list):
        config = dict(enumerate(config))
    if isinstance(config, Mapping) and depth:
        for key, value in config.items():
            if str(key).lower() in _URL_KEYS:
                yield value
            else:
                yield from base_urls(value, depth - 1)
