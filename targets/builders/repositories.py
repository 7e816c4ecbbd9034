"""A private copy of a version-control folder, so that a build's `git checkout` cannot touch the user's."""

import shutil
from pathlib import Path

from retrobench.harness.system import git

NAMES = {".git", ".hg", ".svn"}
NOT_COPIED = {"objects", "lfs", "modules", "worktrees", "commondir"}


def copy_repository(original: Path, copy: Path) -> None:
    if original.name != ".git":
        shutil.copytree(original, copy)
        return
    common, own = original, original
    if original.is_file():  # a submodule or a second work tree, whose repository is elsewhere
        asked = git.run(original.parent, "rev-parse", "--git-common-dir", "--git-dir")
        common, own = (original.parent / name for name in asked.splitlines())
    copy.mkdir()
    for path in [*common.iterdir(), *(own.iterdir() if own != common else [])]:
        if path.name not in NOT_COPIED and path.is_dir():
            shutil.copytree(path, copy / path.name, dirs_exist_ok=True)
        elif path.name not in NOT_COPIED and path.is_file():
            shutil.copy(path, copy)
    (copy / "objects/info").mkdir(parents=True)
    (copy / "objects/info/alternates").write_text(
        f"{(common / 'objects').resolve()}\n"
    )  # read, never written
    for config in copy.glob("config*"):
        git.run(Path("/"), "config", "--file", config, "--replace-all", "core.worktree", "..")
    with (copy / "config").open("a") as file:  # a copy keeps its size and time, so git need not read it
        file.write("[core]\ncheckStat = minimal\ntrustctime = false\n")
