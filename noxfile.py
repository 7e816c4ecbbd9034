"""Thin sessions over `lab`, and the project's checks. All of them share the environment in .venv/."""

import sys
from pathlib import Path

import nox

ROOT = Path(__file__).parent
VENV = ROOT / ".venv"

nox.options.default_venv_backend = "none"
nox.options.sessions = ["bench-604e", "coco-cycles"]


def run(session: nox.Session, tool: str, *args: str) -> None:
    if Path(sys.prefix).resolve() != VENV.resolve():  # plain `nox`: have the wrapper fill .venv/ first
        wrapper = (ROOT / "nox", "--list", "--session", session.name)
        session.run(*wrapper, env={"RETROBENCH_NO_APT": "1"}, silent=True, stderr=None, log=False)
    session.run(VENV / "bin" / tool, *args)


@nox.session(name="bench-604e")
def bench_604e(session: nox.Session) -> None:
    """Both networks on every usable Unix target."""
    run(session, "lab", "run", "mnist", "names", "--family=unix", "--expect-cpu=604e", *session.posargs)


@nox.session(name="coco-cycles")
def coco_cycles(session: nox.Session) -> None:
    """Both networks on every usable CoCo target. The ten images take a real CoCo about a minute."""
    sized = any("images=" in each for each in session.posargs)
    size = [] if sized else ["--set=images=10"]
    run(session, "lab", "run", "names", "mnist", "--family=coco", *size, *session.posargs)


@nox.session
def nightly(session: nox.Session) -> None:
    """What cron runs."""
    run(session, "lab", "nightly", *session.posargs)


@nox.session
def overhead(session: nox.Session) -> None:
    """Time the lab itself. Name some of the modules in speed/ after --, or get them all."""
    for topic in session.posargs or sorted(file.stem for file in ROOT.glob("speed/[!_]*.py")):
        run(session, "python", "-m", f"speed.{topic}")


@nox.session
def tests(session: nox.Session) -> None:
    """The tests. Arguments after -- go to pytest."""
    run(session, "pytest", "--numprocesses=auto", "-ra", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, on all the code, and the rules for which package may import which."""
    run(session, "ruff", "check")
    run(session, "ruff", "format", "--check")
    run(session, "lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    """mypy, on the source."""
    run(session, "mypy")
