"""The gate's issue: a file of the owner's, or an issue on a forge."""

from pathlib import Path
from typing import NamedTuple

from agister.common.errors import reason
from agister.common.files import decode_text
from agister.common.images import Image
from agister.common.size_limits import MAX_BRIEF, read_limited
from agister.common.text import is_blank
from agister.delivery.gate.model import GateOptions, StopError
from agister.delivery.images import images_of_request


class StepIssue(NamedTuple):
    title: str
    text: str
    images: list[Image]
    files: list[Path]  # that it was read from; they may be untracked
    warnings: list[str]


def read_issue(options: GateOptions, home: Path) -> StepIssue:
    if isinstance(options.issue, str):
        return _from_forge(options.issue, options, home)
    text = read_text_option("--issue", options.issue)
    if is_blank(text):
        raise StopError(f"--issue {options.issue} is empty; save the issue's text in it")
    links = images_of_request(text, options.issue, options.directory, is_own=True)
    files = [options.issue, *(linked.path for linked in links.found)]
    title = text.lstrip("# \t\n").partition("\n")[0]
    return StepIssue(title, text, links.images, files, list(links.left_out.values()))


def _from_forge(url: str, options: GateOptions, home: Path) -> StepIssue:
    from agister.delivery.goals.config import remote_settings
    from agister.delivery.issues.reading import require_open, text_of, uploaded_images
    from agister.delivery.issues.source import source_of

    settings = remote_settings(options.directory, home)
    source, number = source_of(url, options.directory, settings)
    issue = source.forge.issue(number)
    if not options.from_review:  # work that is paid for can still be reviewed
        require_open(issue)
    text = text_of(issue, source, settings.trusted)
    images, notes = uploaded_images(source.forge, text.image_addresses)
    return StepIssue(text.title, text.text, images, [], [*text.notes(f"issue {number}"), *notes])


def read_text_option(flag: str, path: Path | None) -> str:
    try:
        return decode_text(read_limited(path, MAX_BRIEF)) if path else ""
    except OSError as error:
        raise StopError(f"{flag}: {reason(error)}; name a file that can be read") from None
    except ValueError as error:
        raise StopError(f"{flag} {path} {error}") from None
