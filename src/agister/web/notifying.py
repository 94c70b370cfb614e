"""Watch the store for as long as the server lives."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agister.web.site import Site


@asynccontextmanager
async def notifying(site: Site) -> AsyncIterator[None]:
    yield
