"""A night that cannot even load its lab must not leave the last one's passes standing."""

import html
import json
from pathlib import Path

from retrobench.harness.analysis import stopped
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.dashboard import PAGE, replace_page
from retrobench.harness.nightly import junit
from retrobench.harness.system import cache
from retrobench.harness.system.files import replace_file

STOPPED = """<!doctype html>
<meta charset="utf-8"><meta name="color-scheme" content="light dark">
<title>The nightly run could not start · retrobench</title>
<h1>The nightly run could not start</h1>
<pre>{0}</pre>
<p>The results are kept. Once this is fixed, <code>lab report</code> shows them again.</p>
"""


def begin(junit_file: Path) -> None:
    """Withdraw the passes, in case the night is killed."""
    junit.write(junit_file, [], {}, ["The night has not finished."])


def usual_junit(lab: Lab) -> Path:
    return lab.nightly.junit or lab.results / "junit.xml"


def note_places(lab: Lab, results: Path | None) -> None:
    """Where lab.toml has the passes go, in case it breaks. `results` is what --results gave."""
    if lab.file:
        note = _note_on(lab.file, results)
        note.parent.mkdir(parents=True, exist_ok=True)
        replace_file(note, json.dumps([str(lab.results), str(usual_junit(lab))]).encode())


def could_not_start(lab_file: Path, results: Path | None, junit_file: Path | None) -> None:
    why = f"{lab_file} does not load. To see why, run: lab list"  # the error might quote a token
    usual = results or lab_file.with_name("results")
    note = _note_on(lab_file, results)
    noted = json.loads(note.read_bytes()) if note.exists() else [usual, usual / "junit.xml"]
    results = results or Path(noted[0])
    junit.write(junit_file or Path(noted[1]), [], {}, [why])
    if (results / PAGE).exists():
        with stopped.page_lock(results):
            replace_page(results, STOPPED.format(html.escape(why)))


def _note_on(lab_file: Path, results: Path | None) -> Path:
    name = cache.digest([str(path.resolve()) for path in (lab_file, results) if path])
    return cache.root() / "nightly" / f"places-{name[:16]}.json"
