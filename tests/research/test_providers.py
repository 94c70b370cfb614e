"""Search, news and prices, each with its address set to a mock."""

import asyncio
import json

import pytest

from agister.record.council import Network
from agister.research.guard import Guard, WebError
from agister.research.market import read_symbol
from agister.research.search import search_news, search_web
from support.mock_web import MockWeb

KEYS = {"BRAVE_API_KEY": "brave-key-123\n", "TAVILY_API_KEY": "tavily-key-456"}
QUERY = "a&b=c #d é"


def guard(web):
    """A provider that the user has named needs no `allow_private`."""
    return Guard(Network(allow_domains=[web.host, "docs.invalid"]))


def search(web, provider, env=KEYS):
    return asyncio.run(search_web(guard(web), provider, f"{web.url}/{provider}/", env, QUERY, 2))


def test_each_provider_gets_the_query_and_only_its_own_key(web):
    hosts = ("elsewhere.invalid", "docs.invalid", "www.docs.invalid", "docs.invalid")
    web.search_results(*((f"T{n}", f"https://{host}/{n}", "a\n b") for n, host in enumerate(hosts)))
    for provider in ("searxng", "brave", "tavily"):
        source, results, hidden = search(web, provider)
        assert ([each.title for each in results], hidden) == (["T1", "T2"], 1)
        assert source.text.startswith("T1\nhttps://docs.invalid/1\na b\n\nT2")
    searxng, brave, tavily = web.requests
    assert searxng.query == {"q": QUERY, "format": "json"}
    assert (brave.query["q"], json.loads(tavily.body)["query"]) == (QUERY, QUERY)
    assert brave.headers["x-subscription-token"] == "brave-key-123"
    assert tavily.headers["authorization"] == "Bearer tavily-key-456"
    assert [repr(each).count("-key-") for each in web.requests] == [0, 1, 1]
    web.search_results(("<b>Q</b>&amp;A", "https://docs.invalid", "<strong>x</strong> &lt; y"))
    assert search(web, "brave")[0].text == "Q&A\nhttps://docs.invalid\nx < y"


def test_a_failed_search_is_never_an_empty_one(web):
    def why(provider, env=KEYS):
        with pytest.raises(WebError) as caught:
            search(web, provider, env)
        return str(caught.value)

    assert "needs its key in BRAVE_API_KEY" in why("brave", {})
    web.serve("/tavily/search", "tavily-key-456 is wrong", status=401)
    assert why("tavily") == "tavily answered 401; check TAVILY_API_KEY"
    web.serve("/searxng/search", "", status=403)
    assert "must list json" in why("searxng")
    web.serve("/searxng/search", {"error": "busy"})
    assert "not its list of results" in why("searxng")
    web.serve("/searxng/search", {"results": [], "unresponsive_engines": [["a", "timeout"]]})
    assert "engines did not answer" in why("searxng")
    web.redirect("/brave/res/v1/web/search", "/moved")
    assert ("answered 302" in why("brave"), web.hits("/moved")) == (True, 0)
    web.serve("/brave/res/v1/web/search", {"type": "search"})
    assert search(web, "brave")[1] == []
    with MockWeb() as other:
        web.redirect("/searxng/search", other.url)
        wide = Guard(Network(allow_domains=["127.0.0.1"]))
        with pytest.raises(WebError, match="is a loopback"):
            asyncio.run(search_web(wide, "searxng", f"{web.url}/searxng", {}, "a", 1))
        assert other.requests == []


def test_news_has_outlets_and_times(web):
    url = web.news(("Rates rise", "https://a.invalid/1", "Daily"), ("More", "", ""))
    _, (article,) = asyncio.run(search_news(guard(web), url, QUERY, "day", "de-at", 1))
    assert (article.outlet, article.published) == ("Daily", "2026-01-05T09:30:00Z")
    asked = {"q": f"{QUERY} when:1d", "hl": "de-AT", "gl": "AT", "ceid": "AT:de"}
    assert web.requests[0].query == asked
    web.page("/news", "Before you continue", "Accept cookies.")
    with pytest.raises(WebError, match="is not an RSS or Atom feed"):
        asyncio.run(search_news(guard(web), url, "a", "any", "US", 1))


def test_a_history_has_only_the_closes_that_were_given(web):
    def read(symbol, period="1mo"):
        return asyncio.run(read_symbol(guard(web), f"{web.url}/chart", symbol, period))

    web.quote("^IDX", 200.0, None, 189.83999633789062, *[205.0] * 60, 250.5, 210.0)
    source, figures = read("^IDX")
    assert [figures[name] for name in ("first", "low", "high", "last")] == [200, 189.84, 250.5, 210]
    assert (figures["low_date"], figures["change_percent"]) == ("2026-01-07", 5)
    assert (figures["trading_days"], len(figures["closes"])) == (64, 30)
    assert "date,close\n2026-01-05,200.0\n2026-01-07,189.84\n" in source.text
    latest = {"price": 210, "currency": "USD", "market_time": "2026-03-10T14:30:00Z"}
    assert read("^IDX", "latest")[1] == latest
    web.quote("HALTED", None)
    web.serve("/chart/NULL", {"chart": {"result": None}})
    web.serve("/chart/HTML", "<html>")
    web.serve("/chart/BUSY", "", status=429)
    failures = {"HALTED": "no price", "NULL": "no data", "NONE": "no data", "HTML": "not a chart"}
    for symbol, why in (failures | {"BUSY": "429", "../A": "not a symbol"}).items():
        with pytest.raises(WebError, match=why):
            read(symbol)
