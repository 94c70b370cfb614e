"""Search the web through SearXNG, Brave or Tavily, and the news through a feed."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import httpx
import msgspec
from msgspec import Struct, structs

from agister.common import files
from agister.common.errors import AgisterError, BadValue
from agister.common.threads import in_thread
from agister.research.client import request, require_success
from agister.research.extract import feed_entries, without_markup
from agister.research.fetch import Document
from agister.research.guard import Guard, WebError, parse_url
from agister.research.providers import KEYS, NEWS_URL, SEARCH_URLS, provider_at

MAX_RESULTS = 20
_MAX_SNIPPET = 600
_DAYS = {"day": "1d", "week": "7d", "month": "30d"}
T = TypeVar("T")


class Result(Struct, omit_defaults=True):
    title: str
    url: str
    snippet: str = ""
    outlet: str = ""
    published: str | None = None


class _Hit(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    description: str | None = None


class _Hits(Struct):
    """What SearXNG and Tavily answer."""

    results: list[_Hit]
    unresponsive_engines: list[object] = []


class _BraveAnswer(Struct):
    type: str
    web: _Hits | None = None  # left out when nothing is found


async def search_web(
    guard: Guard, provider: str, url: str | None, env: Mapping[str, str], query: str, count: int
) -> tuple[Document, list[Result], int]:
    """Return the results as a source and as a list, and how many lie on hosts not allowed."""
    guard, base = provider_at(guard, url, SEARCH_URLS.get(provider, ""))
    key = env.get(KEYS[provider], "").strip() if provider in KEYS else None
    if key is not None and not (key and key.isascii() and key.isprintable()):
        raise WebError(f"the search provider {provider} needs its key in {KEYS[provider]}")
    response = await _ask(guard, provider, base, key or "", query)
    if response.status_code in (401, 403):
        hint = f"check {KEYS[provider]}" if key else "its search.formats must list json"
        raise WebError(f"{provider} answered {response.status_code}; {hint}")
    require_success(response)
    if provider == "brave":
        hits = _decoded(response, _BraveAnswer, provider).web or _Hits([])
    else:
        hits = _decoded(response, _Hits, provider)
    if not hits.results and hits.unresponsive_engines:
        raise WebError(f"{provider} found nothing, as its engines did not answer; try again later")

    def words(text: str | None) -> str:
        text = (text or "")[: 4 * _MAX_SNIPPET]
        return without_markup(text) if provider == "brave" else " ".join(text.split())

    found = [
        Result(words(hit.title), hit.url or "", words(hit.content or hit.description))
        for hit in hits.results[: 5 * MAX_RESULTS]
    ]
    allowed = _allowed(guard, found)
    results, title = allowed[:count], f"Search results for {query}"
    digest = files.digest(response.content)
    document = Document(f"{provider} search: {query}", "search", title, _text(results), digest)
    return document, results, len(found) - len(allowed)


async def _ask(guard: Guard, provider: str, base: str, key: str, query: str) -> httpx.Response:
    """Ask for the most results, since some may be on hosts that are not allowed."""
    if provider == "brave":
        url = httpx.URL(f"{base}/res/v1/web/search", params={"q": query, "count": MAX_RESULTS})
        headers = {"X-Subscription-Token": key, "Accept": "application/json"}
        return await request(guard, url, secret_headers=headers)
    if provider == "tavily":
        url, body = httpx.URL(f"{base}/search"), {"query": query, "max_results": MAX_RESULTS}
        headers = {"Authorization": f"Bearer {key}"}
        return await request(guard, url, secret_headers=headers, json=body)
    params = {"q": query, "format": "json"}
    return await request(guard, httpx.URL(f"{base.removesuffix('/search')}/search", params=params))


async def search_news(
    guard: Guard, url: str | None, query: str, when: str, region: str, count: int
) -> tuple[Document, list[Result]]:
    """Return the articles of a feed that takes the parameters of Google News."""
    guard, base = provider_at(guard, url, NEWS_URL)
    language, _, country = region.rpartition("-")
    language, country = language.lower() or "en", country.upper()
    words = f"{query} when:{_DAYS[when]}" if when in _DAYS else query
    place = {"hl": f"{language}-{country}", "gl": country, "ceid": f"{country}:{language}"}
    address = httpx.URL(base, params={"q": words, **place})
    response = await request(guard, address)
    require_success(response)
    try:
        entries = await in_thread(lambda: feed_entries(response.content))
    except BadValue as error:
        raise WebError(f"the answer of {address.host} {error.cause}") from None
    except AgisterError as error:
        raise WebError(str(error)) from None
    articles = [
        _shortened(Result(entry.title, entry.url, "", entry.outlet, entry.published))
        for entry in entries[:count]
    ]
    title, digest = f"News about {query}", files.digest(response.content)
    return Document(str(address), "feed", title, _text(articles), digest), articles


def _decoded(response: httpx.Response, kind: type[T], provider: str) -> T:
    try:
        return msgspec.json.decode(response.content, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise WebError(f"the answer of {provider} is not its list of results") from None


def _allowed(guard: Guard, results: Iterable[Result]) -> list[Result]:
    allowed = []
    for result in results:
        try:
            guard.check_url(parse_url(result.url))
        except WebError:
            continue
        allowed.append(_shortened(result))
    return allowed


def _shortened(result: Result) -> Result:
    title, snippet, outlet = result.title[:300], result.snippet[:_MAX_SNIPPET], result.outlet[:100]
    return Result(title, result.url[:2000], snippet, outlet, result.published)


def _text(results: Iterable[Result]) -> str:
    return "\n\n".join("\n".join(filter(None, structs.astuple(each))) for each in results)
