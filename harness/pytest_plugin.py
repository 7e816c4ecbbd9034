"""The `target` fixture. pytest loads this in every project, so the harness is imported only on use."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

    from retrobench.harness.api import Target
    from retrobench.harness.config.lab import Lab

_COVERAGE = pytest.StashKey[dict[str, Sequence[str]]]()  # the report's lines, by target


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("retrobench")
    group.addoption(
        "--lab-target",
        action="append",
        metavar="TARGET[:TOOLCHAIN]",
        help="Where the `target` fixture runs; may be repeated. Default: each of the lab's targets.",
    )
    group.addoption("--lab-file", type=Path, metavar="FILE", help="Default: the nearest lab.toml upward.")
    group.addoption("--lab-cov", action="store_true", help="Report the 6809 lines and branches that ran.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "lab_family(name): only on targets of this family, unix or coco")
    if config.getoption("lab_cov") and config.getoption("numprocesses", None):
        raise pytest.UsageError("--lab-cov needs the tests in one process. Leave out -n.")


def pytest_terminal_summary(terminalreporter: "TerminalReporter", config: pytest.Config) -> None:
    for name, lines in config.stash.get(_COVERAGE, {}).items():
        terminalreporter.section(f"coverage on {name}")
        terminalreporter.line("\n".join(lines))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # Not "target": a project's own fixture or parameter of that name is none of our business.
    if "_lab_target" not in metafunc.fixturenames:
        return
    from retrobench.harness.config import plugins
    from retrobench.harness.errors import UsageError
    from retrobench.harness.model.spelling import pick

    marker = metafunc.definition.get_closest_marker("lab_family")
    wanted = [*marker.args, *marker.kwargs.values()] if marker else []
    try:
        if marker and not wanted:
            raise UsageError('lab_family needs a name. Write: @pytest.mark.lab_family("coco")')
        lab = _lab(metafunc.config)
        names = metafunc.config.getoption("lab_target") or lab.targets
        families = {name: lab.driver(name.partition(":")[0]).family for name in names}
        for family in set(wanted) - set(families.values()):
            known = {point.load().family: None for point in plugins.offered("drivers").values()}
            pick("family", family, known)
    except UsageError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    chosen = [name for name, family in families.items() if not marker or family in wanted]
    reason = f"no chosen target is of the family {' or '.join(wanted)}"
    nowhere = pytest.param("nowhere", marks=pytest.mark.skip(reason=reason))
    metafunc.parametrize("_lab_target", chosen or [nowhere], indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A routine for another kind of machine skips, so that one suite can hold both kinds."""
    if "_lab_target" not in getattr(item, "fixturenames", ()):
        return (yield)
    from retrobench.harness.api import WrongTarget

    try:
        return (yield)
    except WrongTarget as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def _lab_target(request: pytest.FixtureRequest) -> Iterator["Target"]:
    from retrobench.harness.api import connect
    from retrobench.harness.errors import Unreachable
    from retrobench.harness.execution.plan import attached_elsewhere

    lab = _lab(request.config)
    name, _, toolchain = request.param.partition(":")
    reason = attached_elsewhere(lab.driver(name))
    if reason and not request.config.getoption("lab_target"):
        pytest.skip(f"{name}: {reason.replace(' -t ', ' --lab-target ')}")
    with ExitStack() as stack:
        try:
            opened = stack.enter_context(connect(name, toolchain, lab))
        except Unreachable as error:
            pytest.skip(f"{name} is absent: {error}")
        report = opened.driver.cover() if request.config.getoption("lab_cov") else None
        yield opened
        if report:
            request.config.stash.setdefault(_COVERAGE, {})[request.param] = report()


@pytest.fixture(scope="session")
def target(_lab_target: "Target") -> "Target":
    """An open retrobench target. The test runs once for each --lab-target."""
    return _lab_target


def _lab(config: pytest.Config) -> "Lab":
    from retrobench.harness.config.lab import load_lab

    return load_lab(config.getoption("lab_file"))
