import re
from html import unescape

import pytest

from support.web.listed_runs import DAMAGED, SECRET, listed


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    with listed(tmp_path_factory.mktemp("listed"), tools, template) as server:
        yield server


def html(server, path, status=200):
    answer = server.pages.get(path)
    assert answer.status_code == status, answer.text
    return unescape(answer.text)


def rows(text):
    return dict(re.findall(r'<tr id="run-(.*?)">(.*?)</tr>', text, re.DOTALL))


def test_the_pages_hold_every_run_once_with_a_damaged_one_as_such(server):
    newest = html(server, "/")
    older = html(server, re.search(r'rel="next" href="(.*?)"', newest)[1])

    everything = [run["run_id"] for run in server.api.get("/runs?limit=100").json()["runs"]]
    assert [*rows(newest), *rows(older)] == everything
    assert 'rel="next"' not in older
    assert "unreadable" in rows(older)[DAMAGED]


def test_the_next_page_keeps_the_filter(server):
    onward = re.search(r'rel="next" href="(.*?)"', html(server, "/?tag=nightly"))[1]

    assert len(rows(html(server, onward))) == 8


def test_a_row_has_its_cost_or_says_that_it_is_unknown(server):
    found = rows(html(server, "/"))

    assert "$0.50" in found[server.first]
    assert "cost unknown" in found[server.broken]
    assert "out of ideas" in found[server.broken]


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/?status=faild", 422, "there is no status 'faild'"),
        ("/?since=soon", 422, "since: 'soon' is no age"),
        ("/?search=%2B%2B", 422, "no letter or digit"),
        ("/?before=x", 422, "not the whole id"),
        ("/charts?by=colour", 422, "not grouped by 'colour'"),
        ("/charts?since=99999999w", 422, "is no age"),
        ("/compare?a=last&b=../x", 404, "B: there is no run"),
        (f"/compare?a={DAMAGED}&b=last", 409, "A: "),
    ],
)
def test_bad_input_keeps_the_form_and_says_why(server, path, status, said):
    text = html(server, path, status)

    assert said in re.search(r'<p class="problem" role="alert">(.*?)</p>', text)[1]
    assert "<form" in text


@pytest.mark.parametrize("since", ["0001-01-03", "9999-01-01", "all", "1s"])
def test_any_period_draws_a_year_at_most(server, since):
    assert html(server, f"/charts?since={since}").count('class="slot"') <= 3 * 366


def test_days_without_runs_are_filled_in_and_unknown_cost_is_only_a_floor(server):
    cost = re.search(r'<svg class="columns".*?</svg>', html(server, "/charts?since=7d"), re.DOTALL)
    days = re.findall(r"<title>[\d-]+: (.*?)</title>", cost[0])

    assert len(days) == 8
    assert [day for day in days if day != "no runs"] == ["$1.00", "at least $0.75"]
    assert re.findall(r'class="bar".*? height="(.*?)%"', cost[0]) == ["100.0", "75.0"]


def test_a_cost_that_is_wholly_unknown_has_a_mark_and_no_bar(server):
    text = html(server, "/charts?status=failed&since=all")
    plots = re.findall(r'<figure class="card plot cost">.*?</figure>', text, re.DOTALL)

    assert [('class="unknown"' in p, 'class="bar"' in p) for p in plots] == [(True, False)] * 2
    assert "1 run could not be read" in text


def test_the_versions_of_a_prompt_are_charted_apart(server):
    text, date = html(server, "/charts?by=prompt"), r"\d{4}-\d\d-\d\d \d\d:\d\d"
    used = rf'\s*<td class="used"><time[^>]*>{date}</time></td>'
    assert len(re.findall(rf"<td>\S*p [0-9a-f]{{8}}</td>{used}{used}", text)) == 2
    assert len(re.findall(rf"p [0-9a-f]{{8}}</text>.*\n.*\n.*>{date} to {date}<", text)) == 2 * 3


def test_a_run_does_not_part_from_itself(server):
    assert "do not part" in html(server, f"/compare?a={server.first}&b={server.first[-6:]}")


def test_no_page_shows_a_secret(server):
    for path in ("/", "/charts", f"/compare?a={server.first}&b={server.second}"):
        assert SECRET not in html(server, path)
