"""Finding the programs that tests need, and running `lab` as a user does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAB = Path(sys.executable).with_name("lab")
NOT_IN_DEBIAN = {"cmoc", "lwasm", "lwlink", "xroar"}


def need(tool):
    """The tool's path. Without it the test skips; in CI it fails, if Debian packages the tool."""
    path = shutil.which(tool, path=f"{os.environ['PATH']}:/usr/games:/usr/sbin")
    if not path and os.environ.get("CI") and tool not in NOT_IN_DEBIAN:
        pytest.fail(f"{tool} is not installed")
    return path or pytest.skip(f"{tool} is not installed")


def lab(*args, cwd=None, env=None, timeout=300):
    argv = [LAB, *map(str, args)]
    return subprocess.run(argv, cwd=cwd, env=env, timeout=timeout, capture_output=True, text=True)
