"""Running git."""

import os
import shutil
import subprocess
from pathlib import Path

from retrobench.harness.errors import UsageError

# Any other GIT_ variable may point git at a repository, as in a hook: a scratch checkout would then reset it.
HARMLESS = (
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_CEILING_",
    "GIT_DISCOVERY_",
    "GIT_LFS_",
    "GIT_SSH",
    "GIT_SSL_",
)


def run(folder: Path, *args: str | Path) -> str:
    if not shutil.which("git"):
        raise UsageError("git is not installed. Install it with: sudo apt install git")
    env = {
        name: value for name, value in os.environ.items() if name.startswith(HARMLESS) or name[:4] != "GIT_"
    }
    done = subprocess.run(
        ["git", *args], cwd=folder, env=env, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise UsageError(f"git {args[0]} failed in {folder}: {done.stderr.strip()}\nFix that and try again.")
    return done.stdout.strip()


def commit_of(folder: Path, name: str) -> str | None:
    """The full hash behind a branch, tag, HEAD~2 or the like."""
    try:
        return run(folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except UsageError:
        return None


def distrust(folder: Path) -> str:
    """Git's own complaint and remedy, if it will not open the checkout because another user owns it."""
    try:
        run(folder, "rev-parse", "--git-dir")
    except UsageError as error:
        return str(error) if "safe.directory" in str(error) else ""
    return ""


def is_edited(file: Path) -> bool:
    """Since the latest commit of its own repository, if it has one."""
    try:
        return bool(run(file.parent, "--no-optional-locks", "status", "--porcelain", "-uno", "--", file.name))
    except (UsageError, OSError):
        return False


def short(commit: str) -> str:
    return commit[:10] + "-dirty" * commit.endswith("-dirty")
