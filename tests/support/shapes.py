"""Repositories in which git's view of a file differs from what is on disk.

Each shape sets up a box's repository, and returns shell scripts that change those files. A script
may use `$h` as its value to write, and none fails if another has run first.
"""

import os
import shutil
import stat

from support.worktrees import add_submodule

OWN_OUTPUT = "OUT: nine hours of results\n"


def exact_files(root):
    """Map each path outside .git to its mode, and to its bytes or its link's target."""
    entries = {}
    for folder, folders, names in os.walk(root):
        for name in {*folders, *names} - {".git"}:
            path = root / folder / name
            mode, key = path.lstat().st_mode, str(path.relative_to(root))
            if stat.S_ISLNK(mode):
                entries[key] = "link", os.fspath(path.readlink())
            elif stat.S_ISREG(mode):
                entries[key] = oct(mode), path.read_bytes()
            elif any(not inner.is_dir() for inner in path.rglob("*")):
                entries[f"{key}/"] = oct(mode), None
        folders[:] = set(folders) - {".git"}
    return entries


def _append(box, name, text):
    with (box.repo / name).open("a") as file:
        file.write(text)


def _commit(box, files):
    """Commit only these files, since another shape's may have to stay uncommitted."""
    box.files(files)
    rules = [name for name in (".gitattributes", ".gitignore") if (box.repo / name).exists()]
    box.git("add", "--", *files, *rules)
    box.git("commit", "-q", "--allow-empty", "-m", "Shape")


def _link_program(box, name):
    if not (box.bin / name).exists():
        (box.bin / name).symlink_to(shutil.which(name))


def lossy_filter(box):
    """Set up a clean filter that drops lines for good, as nbstripout does."""
    box.git("config", "filter.strip.clean", "sed /^OUT:/d")
    box.git("config", "filter.strip.smudge", "cat")
    _append(box, ".gitattributes", "*.nb filter=strip\n")
    _commit(box, {"x.nb": f"code\n{OWN_OUTPUT}", "y.nb": f"other\n{OWN_OUTPUT}"})
    return ["echo $h >> x.nb", "echo OUT: $h >> x.nb", "rm -f y.nb", "echo OUT: $h > new.nb"]


def same_size_filter(box):
    box.git("config", "filter.lower.clean", "tr A-Z a-z")
    _append(box, ".gitattributes", "*.loud filter=lower\n")
    _commit(box, {"x.loud": "Mixed Case\n"})
    return ["echo More $h >> x.loud"]


def autocrlf(box):
    box.git("config", "core.autocrlf", "true")
    _commit(box, {"lf.sh": b"echo hi\n", "crlf.txt": b"a\r\nb\r\n", "mixed.txt": b"a\r\nb\n"})
    return [
        "echo $h >> lf.sh",
        "echo $h >> crlf.txt",
        "rm -f mixed.txt",
        "printf 'a\\nb\\n' > crlf.txt",
        "printf '%s\\r\\n' $h > new.txt",
    ]


def attributes(box):
    rules = "*.bat eol=crlf\n*.id ident\n*.wide text working-tree-encoding=UTF-16LE\n"
    _append(box, ".gitattributes", rules)
    wide = "é\n".encode("utf-16-le")
    _commit(box, {"x.bat": b"lf\n", "x.id": "$Id: by hand $\n", "x.wide": wide})
    return ["echo $h >> x.bat", "echo $h >> x.id", "printf 'a\\0' >> x.wide"]


def modes(box):
    files = {"private/key": "key\n", "conf": "conf\n", "shared": "shared\n", "locked": "locked\n"}
    _commit(box, files)
    by_name = {"private": 0o700, "private/key": 0o600, "conf": 0o600, "shared": 0o666}
    for name, mode in (by_name | {"locked": 0o444}).items():
        (box.repo / name).chmod(mode)
    return [
        "echo $h >> conf",
        "chmod 640 shared",
        "rm -rf private locked",
        "mkdir -p made; chmod 700 made; echo $h > made/key; chmod 600 made/key",
    ]


def no_file_mode(box):
    box.git("config", "core.fileMode", "false")
    _commit(box, {"tool": "tool\n", "plain": "plain\n"})
    (box.repo / "tool").chmod(0o755)
    return ["echo $h >> tool", "chmod +x plain", "echo $h > script; chmod +x script"]


def links(box):
    (box.repo / "alias").symlink_to("real")
    _commit(box, {"real/in": "in\n"})
    box.git("add", "alias")
    box.git("commit", "-qm", "Link")
    return ["rm -f alias; echo $h > alias", "ln -sf nowhere dangling"]


def submodule(box):
    lib = add_submodule(box)
    (lib / "code.txt").chmod(0o600)
    return ["echo $h >> lib/code.txt", "echo $h > lib/new; chmod 640 lib/new"]


def ignored(box):
    _append(box, ".gitignore", ".env\n")
    _commit(box, {})
    box.files({".env": "DSN=precious\n"})
    (box.repo / ".env").chmod(0o600)
    return ["if [ -e .env ]; then mv .env env.bak; fi"]


def hooks(box):
    """Install hooks that leave a file behind if one of Agister's own git commands runs them."""
    (box.root / "hooks").mkdir()
    for name in ("post-checkout", "post-index-change", "reference-transaction"):
        hook = box.root / "hooks" / name
        hook.write_text('#!/bin/sh\n[ -z "$GIT_OBJECT_DIRECTORY" ] || echo "$0" >> hook-ran\n')
        hook.chmod(0o755)
    box.git("config", "core.hooksPath", box.root / "hooks")
    return ["echo $h > hooked"]


def sparse(box):
    _commit(box, {"far/away": "away\n", "far/other": "other\n"})
    box.git("sparse-checkout", "set", "--no-cone", "/*", "!/far/")
    return ["mkdir -p far; echo $h > far/away"]


def hidden_from_status(box):
    _commit(box, {"assumed": "committed\n", "skipped": "committed\n"})
    box.git("update-index", "--assume-unchanged", "assumed")
    box.git("update-index", "--skip-worktree", "skipped")
    box.files({"assumed": "mine\n", "skipped": "mine\n"})
    return ["echo $h >> assumed", "echo $h >> skipped"]


def lfs(box):
    _link_program(box, "git-lfs")
    box.git("lfs", "install", "--local", "--skip-repo")
    _append(box, ".gitattributes", "*.big filter=lfs -text\n")
    _commit(box, {"x.big": b"\0large" * 1000})
    return ["echo $h >> x.big", "seq 1000 > new.big"]


def git_crypt(box):
    _link_program(box, "git-crypt")
    box.git("crypt", "init")
    _append(box, ".gitattributes", "*.secret filter=git-crypt\n")
    _commit(box, {"x.secret": "plain words\n"})
    return ["echo $h >> x.secret"]


SHAPES = {
    shape.__name__: shape
    for shape in (
        *(submodule, lossy_filter, same_size_filter, autocrlf, attributes, modes, no_file_mode),
        *(links, ignored, hooks, sparse, hidden_from_status),
    )
}
NEEDING_PROGRAMS = {"git-lfs": lfs, "git-crypt": git_crypt}


def draw_shapes(box, rng):
    """Apply a few random shapes to the repository. Return their names and their scripts."""
    drawn = rng.sample(list(SHAPES), rng.randint(3, 6))
    names = [name for name in SHAPES if name in drawn]
    return names, [script for name in names for script in SHAPES[name](box)]
