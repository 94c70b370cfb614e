"""Whole folders as values that a test can compare."""


def tree(folder, without=()):
    """Map each file's path to its bytes."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(p): (folder / p).read_bytes() for p in paths if p.parts[0] not in without}


def settings_of(home):
    return tree(home, without=("backups",))


def stamps_in(home):
    """Return the names of the home's backups, oldest first."""
    return sorted(path.name for path in home.glob("backups/[0-9]*"))
