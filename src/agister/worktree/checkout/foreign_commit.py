"""Check out a commit that a stranger made, so that git runs nothing for it.

Unlike another fork, it gets no file, hook, ref, key or setting of the user's checkout. Its agents
may be talked into quoting what they find there.
"""

import os
import shutil
from pathlib import Path

from agister.worktree.checkout.git_config import GitConfig, config_text
from agister.worktree.git import Repository, git

# These outrank every .gitattributes. A filter's command may name a script in the checkout.
_ATTRIBUTES = "* !filter !diff !merge !working-tree-encoding -text -ident\n"
_SETTINGS = {
    "core.repositoryformatversion": "1",
    "core.bare": "false",
    "core.hookspath": os.devnull,
    "core.fsmonitor": "false",
    "core.sparsecheckout": "false",
}


def check_out_foreign(source: Repository, commit: str, root: Path) -> None:
    """Make a repository at `root` that reads the objects of `source`, and has `commit` as HEAD."""
    git_dir = root / ".git"
    for folder in ("objects/info", "objects/pack", "refs", "info"):
        (git_dir / folder).mkdir(parents=True)
    (git_dir / "objects/info/alternates").write_bytes(bytes(source.common_dir / "objects") + b"\n")
    (git_dir / "info/attributes").write_text(_ATTRIBUTES)
    (git_dir / "HEAD").write_text(f"{commit}\n")
    if (source.common_dir / "shallow").is_file():
        shutil.copyfile(source.common_dir / "shallow", git_dir / "shallow")
    hashes = GitConfig(source.root).get("extensions.objectformat", "sha1")
    settings = _SETTINGS | {"extensions.objectformat": hashes}
    (git_dir / "config").write_bytes(config_text(settings.items()))
    git(root, "read-tree", "-u", "--reset", "--no-recurse-submodules", commit)
