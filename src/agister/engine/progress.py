"""What the steps of a run have done so far, where later steps depend on it."""

from msgspec import Struct


class Progress(Struct):
    any_step_not_reused: bool = False
    any_program_ran: bool = False  # after that, a refusal counts as a failure
    first_pending_writer: str | None = None  # in a dry run, the first writer that would run
    withheld_files: list[str] = []  # the changed files, if a patch of them would leak a secret
