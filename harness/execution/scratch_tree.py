"""A temporary copy of the lab's repository, in which other commits can be checked out."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import UsageError
from retrobench.harness.system import git


@dataclass(frozen=True)
class ScratchTree:
    top: Path  # of the user's checkout, which is never written to
    scratch: Path  # a temporary folder, which holds the tree
    todays_lab: Path

    @property
    def tree(self) -> Path:
        return self.scratch / "tree"

    def commit_named(self, name: str) -> str:
        commit = git.commit_of(self.top, name)
        if not commit:
            raise UsageError(f"{self.top} has no commit {name}. See: git log --oneline")
        return commit

    def check_out(self, commit: str) -> None:
        _check_out(self.top, self.tree, commit)

    def place_of(self, path: Path) -> Path:
        """Where a path in the user's checkout lies in the tree. Any other stays as it is."""
        path = path.resolve()
        return self.tree / path.relative_to(self.top) if path.is_relative_to(self.top) else path

    def lab_file(self) -> Path:
        """The commit's own lab.toml, or else a copy of today's."""
        own = self.place_of(self.todays_lab)
        if own.exists():
            return own
        copy = own.with_name(".todays-lab.toml")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(self.todays_lab.read_bytes() if self.todays_lab.exists() else b"")
        return copy


@contextmanager
def scratch_tree(lab: Lab) -> Iterator[ScratchTree]:
    if not git.commit_of(lab.folder, "HEAD"):
        raise UsageError(
            git.distrust(lab.folder)
            or f"{lab.folder} has no git history. Start one there: git init && git add . && git commit"
        )
    top = Path(git.run(lab.folder, "rev-parse", "--show-toplevel"))
    with tempfile.TemporaryDirectory(prefix="retrobench-") as scratch:
        yield ScratchTree(top, Path(scratch).resolve(), lab.file or lab.folder / "lab.toml")


def _check_out(repository: Path, tree: Path, commit: str) -> None:
    """With those submodules that the user's checkout has."""
    if not (tree / ".git").exists():
        # A clone that borrows the objects, unlike `git worktree`, leaves nothing behind if we are killed.
        git.run(repository, "clone", "--quiet", "--shared", "--no-checkout", ".", tree)
    git.run(tree, "checkout", "--quiet", "--force", "--detach", commit)
    git.run(tree, "clean", "--quiet", "-ffdx")  # what another commit's Python left there
    for entry in git.run(tree, "ls-tree", "-r", "-d", "-z", commit).split("\0"):
        facts, _, name = entry.partition("\t")
        if facts.startswith("160000 commit "):
            shutil.rmtree(tree / name, ignore_errors=True)
            own = facts.split()[2]
            if (repository / name / ".git").exists() and git.commit_of(repository / name, own):
                _check_out(repository / name, tree / name, own)
