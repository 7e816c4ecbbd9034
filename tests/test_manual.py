"""The manual's examples work, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tomllib

import click
import pytest

from retrobench.harness.cli import lab
from tests.support.labs import write
from tests.support.tools import LAB, ROOT, need

PAGES = [ROOT / "README.md", ROOT / "results/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:^`(?P<file>[^`\n]+)`:\n\n)?^```(?P<language>\w*)\n(?P<text>.*?)^```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def script_of(page):
    """A block under a line that names a file is that file; an `sh` block is commands."""
    for block in BLOCK.finditer(page.read_text()):
        if file := block["file"]:
            yield f"mkdir -p $(dirname {file}); printf %s {shlex.quote(block['text'])} > {file}"
        elif block["language"] == "sh":
            yield block["text"]


@pytest.mark.parametrize(
    "name", ["getting-started", "commands", "ci", "benchmarks", "pytest", "drivers", "c-programs"]
)
@pytest.mark.slow
def test_the_page_runs_as_written(name, tmp_path):
    need("qemu-ppc")
    venv, work = tmp_path / "venv", tmp_path / "work"
    work.mkdir()
    path = f"{LAB.parent}:{os.environ['PATH']}"
    if name == "drivers":  # it installs a package, so it gets an environment of its own on top of ours
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        (packages,) = venv.glob("lib/*/site-packages")
        write(packages, {"ours.pth": f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"})
        write(venv, {"bin/pytest": '#!/bin/sh\nexec python -m pytest "$@"'}).joinpath("bin/pytest").chmod(
            0o755
        )
        path = f"{venv / 'bin'}:{path}"
    script = "\n".join(script_of(ROOT / "docs" / f"{name}.md"))
    done = subprocess.run(
        ["bash", "-exc", script], cwd=work, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"bit-exact|\d+ passed in|1 (same|faster)", done.stdout)


@each_page
def test_every_command_and_option_exists(page):
    for line in re.findall(r"(?:^|`)lab ([a-z][^`#\n|;)]*)", page.read_text(), re.M):
        words, command = line.split(), lab
        while isinstance(command, click.Group) and words and words[0].isalpha() and words[0].islower():
            if words[0] == "dot":  # the benchmark that one page has its reader write
                break
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        known = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
        assert {word.partition("=")[0] for word in words if re.match(r"--?[a-zA-Z]", word)} <= known, line


@each_page
def test_toml_parses_and_links_lead_somewhere(page):
    text = page.read_text()
    for block in BLOCK.finditer(text):
        assert block["language"] != "toml" or tomllib.loads(block["text"])
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        linked = page.parent / file if file else page
        assert linked.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}
