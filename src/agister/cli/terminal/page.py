"""A run's page, cut to what a person reads at a terminal."""

import shutil

from agister.cli.output import print_lines
from agister.cli.terminal.forks import kept_fork_lines, try_tables
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.cards.commands import Commands
from agister.reports.page.build import page_of
from agister.reports.page.text import WIDTH, as_plain_text


def print_page(run: RunFolder, store: Store, most_tables: int | None = None) -> None:
    width = max(40, min(WIDTH, shutil.get_terminal_size().columns - 1))
    page = as_plain_text(page_of(run, store), width, Commands(run, store).runs("report"))
    forks = [*try_tables(run.record, most_tables), *kept_fork_lines(run.record)]
    print_lines([*forks, "", page] if forks else [page])
