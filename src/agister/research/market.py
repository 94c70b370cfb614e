"""Read a symbol's price and daily closes from a service with Yahoo Finance's chart API."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Struct

from agister.common import files
from agister.research.client import request, require_success
from agister.research.fetch import Document
from agister.research.guard import Guard, WebError
from agister.research.providers import MARKET_URL, provider_at

MAX_SHOWN = 30  # closes in a result; the source has them all
_SYMBOL = re.compile(r"[\^A-Z0-9][A-Z0-9.=&^_-]{0,23}")


class _Meta(Struct, rename="camel"):
    regular_market_price: float | None = None
    regular_market_time: int | None = None
    currency: str | None = None
    long_name: str | None = None
    gmtoffset: int = 0


class _Prices(Struct):
    close: list[float | None] = []


class _Indicators(Struct):
    quote: list[_Prices] = []


class _Series(Struct):
    meta: _Meta
    timestamp: list[int] = []
    indicators: _Indicators | None = None


class _Chart(Struct):
    result: list[_Series] | None = None


class _Answer(Struct):
    chart: _Chart


async def read_symbol(
    guard: Guard, url: str | None, symbol: str, period: str
) -> tuple[Document, dict[str, Any]]:
    """Return a symbol's data as a source and as figures. A `period` of latest has no closes."""
    if not _SYMBOL.fullmatch(symbol):
        raise WebError("that is not a symbol; write one like AAPL, ^GSPC, EURUSD=X or BTC-USD")
    guard, base = provider_at(guard, url, MARKET_URL)
    params = {"range": "1d" if period == "latest" else period, "interval": "1d"}
    address = httpx.URL(f"{base}/{quote(symbol, safe='')}", params=params)
    response = await request(guard, address)
    unknown = WebError(f"{address.host} has no data for {symbol}")
    if response.status_code == 404:
        raise unknown
    require_success(response)
    try:
        found = msgspec.json.decode(response.content, type=_Answer).chart.result
        if not found:
            raise unknown
        figures = _latest(found[0].meta, symbol)
        closes = [] if period == "latest" else _closes(found[0], symbol)
    except (msgspec.DecodeError, ValueError, OverflowError, OSError, RecursionError):
        raise WebError(f"the answer of {address.host} is not a chart") from None
    figures |= _summary(closes)
    lines = [f"symbol: {symbol}", *(f"{name}: {value}" for name, value in figures.items())]
    if closes:
        lines += ["", "date,close", *(f"{day},{close}" for day, close in closes)]
        figures |= {"trading_days": len(closes), "closes": dict(_spread(closes))}
    title = f"{symbol}, latest price" if period == "latest" else f"{symbol}, closes over {period}"
    digest = files.digest(response.content)
    return Document(str(address), "market", title, "\n".join(lines), digest), figures


def _latest(meta: _Meta, symbol: str) -> dict[str, Any]:
    if meta.regular_market_price is None or meta.regular_market_time is None:
        raise WebError(f"there is no price for {symbol}")
    when = datetime.fromtimestamp(meta.regular_market_time, UTC)
    return {
        **({"name": meta.long_name[:200]} if meta.long_name else {}),
        "price": meta.regular_market_price,
        "currency": (meta.currency or "unknown")[:20],
        "market_time": when.strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


def _closes(series: _Series, symbol: str) -> list[tuple[str, float]]:
    """Pair each close with its date at the exchange. A day with no close is left out."""
    prices = series.indicators.quote if series.indicators else []
    closes = {
        datetime.fromtimestamp(time + series.meta.gmtoffset, UTC).date().isoformat(): _round(close)
        for time, close in zip(series.timestamp, prices[0].close if prices else [], strict=True)
        if close is not None
    }
    if not closes:
        raise WebError(f"there are no closes for {symbol} in that period")
    return list(closes.items())


def _round(close: float) -> float:
    """Drop the noise of a 32-bit float, as in 189.83999633789062."""
    return round(close, 2) if close >= 100_000 else float(f"{close:.7g}")


def _summary(closes: list[tuple[str, float]]) -> dict[str, Any]:
    if not closes:
        return {}
    by_price = sorted(closes, key=lambda each: each[1])
    marks = {"first": closes[0], "last": closes[-1], "low": by_price[0], "high": by_price[-1]}
    summary: dict[str, Any] = {}
    for name, (day, close) in marks.items():
        summary |= {name: close, f"{name}_date": day}
    if (first := closes[0][1]) > 0:
        summary["change_percent"] = round((closes[-1][1] / first - 1) * 100, 2)
    return summary


def _spread(closes: list[tuple[str, float]]) -> list[tuple[str, float]]:
    if len(closes) <= MAX_SHOWN:
        return closes
    return [closes[at * (len(closes) - 1) // (MAX_SHOWN - 1)] for at in range(MAX_SHOWN)]
