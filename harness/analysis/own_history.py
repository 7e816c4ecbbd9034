"""Running `lab` as it was at another commit of retrobench itself."""

import tomllib
from pathlib import Path

TODAYS_MAIN = "retrobench.harness.cli:main"


def install(tree: Path, site: Path) -> tuple[str, str]:
    """Describe the checkout in `tree` to Python as an installed package, with its metadata in `site`.

    Modules move between commits, so the entry points must be that commit's own.
    Returns its `lab` as MODULE:FUNCTION, and the PYTHONPATH that puts it before the installed retrobench.
    """
    project = tomllib.loads((tree / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = []
    for group, points in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {value}" for name, value in points.items())]
    metadata = site / "retrobench-0.dist-info"
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text(f"Name: retrobench\nVersion: {project['version']}\n")
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    return project["scripts"]["lab"], f"{site}:{tree / 'src'}:{tree}"
