"""The rules of `guard instructions`. Their ids are public."""

from agister.guards.report import Rule
from agister.guards.skills.rules import HIDDEN, SECRET

MISSING_FILE = Rule("missing-file", "error", "guards.yaml requires an instruction file.")
UNREADABLE = Rule("unreadable-file", "error", "An agent gets nothing, or garbled text.")
OUTSIDE_LINK = Rule("outside-link", "warning", "Another clone may not have the link's target.")
MERGE_MARKER = Rule("merge-marker", "error", "An agent reads both sides of an unfinished merge.")
MISSING_TERM = Rule("missing-term", "error", "guards.yaml requires the text.")
TOO_LONG = Rule("too-long", "error", "guards.yaml limits the file's size.")
LONG_FILE = Rule("long-file", "warning", "Agents follow long instructions less well.")
CUT_OFF = Rule("cut-off", "warning", "Codex drops what lies past its limit, and does not say so.")
STALE_COPY = Rule("stale-copy", "error", "Some agents would follow older instructions.")
CONFLICT = Rule("conflict", "error", "What an agent does would depend on which file it reads.")
MAY_DISAGREE = Rule("may-disagree", "warning", "Texts that are kept apart drift apart.")
MISSING_PATH = Rule("missing-path", "error", "An agent looks for a file that is not there.")
MISSING_TARGET = Rule("missing-target", "error", "The command fails: make or just cannot do it.")
MISSING_SCRIPT = Rule("missing-script", "error", "The command fails: the script is not there.")
DOUBTFUL = Rule(
    "doubtful-reference", "warning", "A name is not found, but may mean something elsewhere."
)

RULES = (
    *(MISSING_FILE, UNREADABLE, OUTSIDE_LINK, MERGE_MARKER, MISSING_TERM),
    *(TOO_LONG, LONG_FILE, CUT_OFF, STALE_COPY, CONFLICT, MAY_DISAGREE),
    *(MISSING_PATH, MISSING_TARGET, MISSING_SCRIPT, DOUBTFUL, HIDDEN, SECRET),
)
