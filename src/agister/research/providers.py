"""Where the providers are, unless the home's service gives another address."""

from agister.research.guard import Guard, host_of, parse_url

SEARCH_URLS = {"brave": "https://api.search.brave.com", "tavily": "https://api.tavily.com"}
KEYS = {"brave": "BRAVE_API_KEY", "tavily": "TAVILY_API_KEY"}
NEWS_URL = "https://news.google.com/rss/search"
MARKET_URL = "https://query1.finance.yahoo.com/v8/finance/chart"


def provider_at(guard: Guard, stated: str | None, default: str) -> tuple[Guard, str]:
    """Return a provider's guard and URL. An address that the user has stated may be private."""
    url = parse_url(stated or default)
    return guard._replace(trusted=host_of(url) if stated else None), str(url).rstrip("/")
