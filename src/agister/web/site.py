"""One web server: what it may reach, its token and its port."""

import hmac
from dataclasses import dataclass

from litestar.di import NamedDependency

from agister.common.exact_text import exact_bytes
from agister.operations.scope import Scope
from agister.web.tokens import Tokens


@dataclass(frozen=True)
class Site(Scope):
    token: str
    port: int

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.store.home)

    def signed(self, text: str) -> str:
        """Return a signature that only a holder of the token can make, and that hides the token."""
        return hmac.new(self.token.encode(), exact_bytes(text), "sha256").hexdigest()


TheSite = NamedDependency[Site]  # a handler gets the site by declaring `site: TheSite`
