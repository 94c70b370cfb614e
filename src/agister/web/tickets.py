"""A browser's EventSource sends no header, so it shows a ticket: one run's, and not for long."""

import time

from agister.operations.scope import ServerScope
from agister.web.auth import is_same

LIFETIME = 3600  # seconds; an EventSource shows the same ticket each time that it reconnects


def ticket_for(site: ServerScope, run_id: str) -> str:
    return _signed(site, run_id, str(int(time.time()) + LIFETIME))


def admits(site: ServerScope, ticket: str, run_id: str) -> bool:
    expiry = ticket.partition(".")[0]
    is_ours = ticket.isascii() and is_same(ticket, _signed(site, run_id, expiry))
    return is_ours and time.time() < int(expiry)


def _signed(site: ServerScope, run_id: str, expiry: str) -> str:
    return f"{expiry}.{site.signed(f'stream {run_id} {expiry}')}"
