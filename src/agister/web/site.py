"""One web server: what it may reach, its token and its port."""

from litestar.di import NamedDependency

from agister.operations.scope import ServerScope

Site = ServerScope
TheSite = NamedDependency[Site]  # a handler gets the site by declaring `site: TheSite`
