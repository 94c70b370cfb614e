"""A run's page, cut to what a person reads at a terminal."""

import shutil

from agister.cli.output import print_lines
from agister.cli.terminal.forks import kept_fork_lines, try_tables
from agister.cli.terminal.progress import MAX_TABLES
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.cards.commands import Commands
from agister.reports.page.build import page_of
from agister.reports.page.text import WIDTH, as_plain_text


def print_page(run: RunFolder, store: Store, *, after_progress: bool = False) -> None:
    """With `after_progress`, the terminal has just shown the run, and so its warnings."""
    page = page_of(run, store)
    if after_progress:
        page.warnings = []
    width = max(40, min(WIDTH, shutil.get_terminal_size().columns - 1))
    text = as_plain_text(page, width, Commands(run, store).runs("report"))
    tables = try_tables(run.record, MAX_TABLES if after_progress else None)
    forks = [*tables, *kept_fork_lines(run.record)]
    print_lines([*forks, "", text] if forks or after_progress else [text])
