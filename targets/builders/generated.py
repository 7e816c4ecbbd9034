"""Files that a Makefile generates. An earlier make may have left them, made with other settings."""

import contextlib
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from retrobench.harness.errors import UsageError
from retrobench.harness.model.job import Job
from retrobench.harness.system import git
from retrobench.targets.builders.project import RECIPE, Project, content_of, words_of_recipe

RULE = re.compile(r"^([^\t\n:=#][^\n:=#]*)::?(?!=)([^\n;]*)(?:;|\n\t)", re.MULTILINE)  # one with a recipe
VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", re.MULTILINE)
BUILD_SYSTEM = re.compile(r"configure|config\.status|stamp-h.*|.*\.(in|m4)")
REMOVAL = re.compile(r"(?:\brm|\$\(RM\)) (.*)")


def regenerable(project: Project, job: Job) -> dict[Path, bool]:
    """Those that make would take as up to date and git does not track, and whether each is surely a product.

    It is if the Makefile removes it, or it is not text. Any other may have been edited by hand.
    """
    found = {}
    for recipe in [path for path in project.files if RECIPE.fullmatch(path.name)]:
        text = _with_variables_filled_in(recipe)
        removed = [word.rpartition("/")[2] for line in REMOVAL.findall(text) for word in line.split()]
        for path, needs in _goals(text, recipe.parent, project):
            is_product = any(fnmatchcase(path.name, each) for each in removed) or not _is_text(path)
            times = [need.stat().st_mtime_ns for need in needs if need in project.files]
            if (needs or is_product) and max(times, default=0) <= path.stat().st_mtime_ns:
                found[path] = is_product
    kept = re.findall(r"(?:^| )-o (\S+)", " ".join(words_of_recipe(job))) if job.variant.make else []
    if found:
        with contextlib.suppress(UsageError):  # outside a checkout, nothing is tracked
            kept += git.run(project.home, "ls-files", "-z", "--", ":/").split("\0")
    users = {Path(os.path.normpath(project.home / name)) for name in kept}
    return {path: is_product for path, is_product in found.items() if path not in users}


def _with_variables_filled_in(recipe: Path) -> str:
    text = content_of(recipe).decode(errors="replace").replace("\\\n", " ")
    for name, value in reversed(VARIABLE.findall(text)):
        if len(text) < 10**6:
            text = text.replace(f"$({name})", value.strip())
    return text


def _goals(text: str, folder: Path, project: Project) -> Iterator[tuple[Path, list[Path]]]:
    """Each of the project's files that a rule makes, with what it is made from."""
    for goals, needs in RULE.findall(text):
        for goal in goals.split():
            if goal.startswith("%.") and "%" in needs:
                for path in [path for path in project.files if path.name.endswith(goal[1:])]:
                    stem = str(path).removesuffix(goal[1:])
                    sources = [Path(need.replace("%", stem)) for need in needs.split() if "%" in need]
                    if sources[0] in project.files:
                        yield path, sources
            else:
                path = Path(os.path.normpath(folder / goal))
                if path in project.files and not (
                    RECIPE.fullmatch(path.name) or BUILD_SYSTEM.fullmatch(path.name)
                ):
                    yield path, [Path(os.path.normpath(folder / need)) for need in needs.split()]


def _is_text(path: Path) -> bool:
    return not re.search(rb"[\0-\x08]", path.read_bytes())
