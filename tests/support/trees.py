"""Whole folders as values that a test can compare."""


def tree(folder, without=()):
    """Each file's bytes, by its path."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(p): (folder / p).read_bytes() for p in found if p.parts[0] not in without}


def settings_of(home):
    return tree(home, without=("backups",))


def stamps_in(home):
    return sorted(path.name for path in home.glob("backups/[0-9]*"))
