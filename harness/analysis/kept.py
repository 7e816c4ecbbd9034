"""The files that a row's cell kept. Nothing outside artifacts/ is ever named, whatever the row says."""

from pathlib import Path

from retrobench.harness.execution.record import KEPT

EVIDENCE = ("log.txt", "output.bin", "expected.bin")  # the lab's own, in a folder from before it listed them


def folder_of(results: Path, artifacts: str) -> Path | None:
    """The folder in a row's `artifacts` column: artifacts/RUN/CELL. None once it is pruned."""
    parts = Path(artifacts).parts
    if len(parts) != 3 or parts[0] != "artifacts" or not (results / artifacts).is_dir():
        return None
    return results / artifacts if _is_within(results / artifacts, results / "artifacts") else None


def files_in(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.rglob("*") if file.name != KEPT)
    return [file for file in files if file.is_file() and _is_within(file, folder)]


def written_by_lab(folder: Path) -> list[Path]:
    manifest = folder / KEPT
    names = (
        manifest.read_text(encoding="utf-8", errors="replace").split("\n") if manifest.exists() else EVIDENCE
    )
    return [file for file in files_in(folder) if str(file.relative_to(folder)) in names]


def _is_within(path: Path, folder: Path) -> bool:
    """With no link or `..` on the way down."""
    return path.resolve() == folder.resolve() / path.relative_to(folder)
