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
from retrobench.targets.builders.leftovers import time_in_copy
from retrobench.targets.builders.project import RECIPE, Project, content_of, words_of_recipe

RULE = re.compile(  # one with a recipe
    r"^([^\t\n:=#][^\n:=#]*)::?(?!=)([^\n;]*)(?:;|\n(?:#.*\n|\n)*\t)", re.MULTILINE
)
SUFFIX_RULE = re.compile(r"^(\.\w+)(\.\w+)[ \t]*:", re.MULTILINE)
INCLUDE = re.compile(r"^-?include[ \t]+(.*)", re.MULTILINE)
VARIABLE = re.compile(r"^(\w+)[ \t]*([:?+]?)=[ \t]*(.*)", re.MULTILINE)
REFERENCE = re.compile(r"\$[({](\w+)(?::%?([\w.]+)=%?([\w.]*))?[)}]")  # $(A), ${A} or $(A:.old=.new)
BUILD_SYSTEM = re.compile(r"configure|config\.status|stamp-h.*|.*\.(in|m4)")
REMOVAL = re.compile(r"(?:\brm|\$\(RM\)) (.*)")


def regenerable(project: Project, job: Job) -> dict[Path, bool]:
    """Those that make would take as up to date and git does not track, and whether each is surely a product.

    It is if the Makefile removes it, or it is not text. Any other may have been edited by hand.
    """
    found = dict.fromkeys(_in_cmakes_folders(project), True)
    for recipe in [path for path in project.files if RECIPE.fullmatch(path.name)]:
        text = _plain_rules(recipe, project)
        removed = [word.rpartition("/")[2] for line in REMOVAL.findall(text) for word in line.split()]
        for path, needs in _goals(text, recipe.parent, project):
            is_product = any(fnmatchcase(path.name, each) for each in removed) or not _is_text(path)
            times = [time_in_copy(need) for need in needs if need in project.files]
            if (needs or is_product) and max(times, default=0) <= path.stat().st_mtime_ns:
                found[path] = is_product or found.get(path, False)
    kept = re.findall(r"(?:^| )-o (\S+)", " ".join(words_of_recipe(job))) if job.variant.make else []
    if found:
        with contextlib.suppress(UsageError):  # outside a checkout, nothing is tracked
            kept += git.run(project.home, "ls-files", "-z", "--", ":/").split("\0")
    users = {Path(os.path.normpath(project.home / name)) for name in kept}
    return {path: is_product for path, is_product in found.items() if path not in users}


def _in_cmakes_folders(project: Project) -> list[Path]:
    """What is in a folder that CMake built in, apart from the sources."""
    built_in = {path.parent for path in project.files if path.name == "CMakeCache.txt"}
    built_in -= {path.parent for path in project.files if path.name == "CMakeLists.txt"}
    built_in -= {project.home, *project.home.parents}
    return [path for path in project.files if built_in.intersection(path.parents)]


def _plain_rules(recipe: Path, project: Project) -> str:
    """A Makefile's text, with what it includes, its variables filled in, and suffix rules as patterns."""
    text = _text_of(recipe)
    names = " ".join(INCLUDE.findall(_filled_in(text))).split()
    included = [Path(os.path.normpath(recipe.parent / name)) for name in names]
    text = "\n".join([text, *(_text_of(path) for path in included if path in project.files)])
    return SUFFIX_RULE.sub(r"%\2: %\1", _filled_in(text))


def _text_of(recipe: Path) -> str:
    return content_of(recipe).decode(errors="replace").replace("\\\n", " ")


def _filled_in(text: str) -> str:
    values: dict[str, str] = {}
    for name, how, value in VARIABLE.findall(text):
        values[name] = f"{values.get(name, '') if how == '+' else ''} {value}".strip()

    def value_of(reference: re.Match[str]) -> str:
        name, old, new = reference.groups()
        value = values.pop(name, None)  # while it is out, it cannot name itself
        if value is None:
            return reference[0]
        values[name] = value = REFERENCE.sub(value_of, value)[: 10**5]
        return re.sub(rf"{re.escape(old)}(?!\S)", new, value) if old else value

    return REFERENCE.sub(value_of, text)


def _goals(text: str, folder: Path, project: Project) -> Iterator[tuple[Path, list[Path]]]:
    """Each of the project's files that a rule makes, with what it is made from."""
    for goals, needs in RULE.findall(text):
        for goal in goals.split():
            if "%" in goal and "%" in needs and not goal.endswith("%"):
                start, _, end = os.path.normpath(folder / goal).partition("%")
                for name in map(str, project.files):
                    if name.startswith(start) and name.endswith(end):
                        stem = name.removeprefix(start).removesuffix(end)
                        named = [need.replace("%", stem) for need in needs.split() if "%" in need]
                        sources = [Path(os.path.normpath(folder / need)) for need in named]
                        if sources[0] in project.files:
                            yield Path(name), sources
            else:
                path = Path(os.path.normpath(folder / goal))
                if path in project.files and not (
                    RECIPE.fullmatch(path.name) or BUILD_SYSTEM.fullmatch(path.name)
                ):
                    yield path, [Path(os.path.normpath(folder / need)) for need in needs.split()]


def _is_text(path: Path) -> bool:
    return not re.search(rb"[\0-\x08]", path.read_bytes())
