"""The rules of `guard skills`. Their ids are public."""

from agister.guards.report import Rule

MISSING = Rule("mirror-missing", "error", "The CLI that reads the mirror lacks this file.")
STALE = Rule("mirror-stale", "error", "The mirror holds an older version of the canonical tree.")
MODE = Rule("mirror-mode", "error", "A script can be run in one folder and not in the other.")
EDITED = Rule("mirror-edited", "error", "An edit to a mirror reaches only the CLI that reads it.")
EXTRA = Rule(
    "mirror-extra", "error", "A file in a mirror alone reaches only the CLI that reads it."
)
DIFFERS = Rule("copies-differ", "warning", "Folders that share skills may be meant to be equal.")
FOLDER = Rule("skills-folder", "error", "A folder in guards.yaml cannot be compared or written.")
INVALID = Rule("skill-invalid", "error", "A CLI skips the skill, or must guess when to use it.")
INCOMPLETE = Rule("skill-front-matter", "warning", "Some CLIs skip such a skill, and some load it.")
NAME = Rule("skill-name", "warning", "Some CLIs refuse a name outside the Agent Skills format.")
DUPLICATE = Rule(
    "skill-duplicate", "warning", "Of two skills with one name, one may hide the other."
)
NOT_READ = Rule("skill-file-unread", "warning", "A file that cannot be read is not checked.")
HIDDEN = Rule("hidden-text", "error", "A model reads what the person who reviews it cannot see.")
INVISIBLE = Rule("invisible-character", "warning", "It can break a command, or disguise a word.")
SECRET = Rule("secret", "error", "The file is committed, copied and sent to a model.")
POSSIBLE_SECRET = Rule("possible-secret", "warning", "It looks generated, but may be an example.")

RULES = (
    *(MISSING, STALE, MODE, EDITED, EXTRA, DIFFERS, FOLDER, INVALID, INCOMPLETE, NAME),
    *(DUPLICATE, NOT_READ, HIDDEN, INVISIBLE, SECRET, POSSIBLE_SECRET),
)
