"""Say when the attempts of experiments are mixed with a person's own runs."""

from agister.cli.output import print_note
from agister.record.index.entries import Entry, Filter


def note_attempts(entries: list[Entry], fitting: Filter) -> None:
    attempts = sum("experiment" in each.tags and "plan" in each.metadata for each in entries)
    if attempts and not (fitting.tags or fitting.metadata):
        what = f"experiments made {attempts:,} of these runs"
        print_note(f"{what}; for a repository's own alone, pass --repository and its folder")
