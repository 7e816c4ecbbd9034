"""Building a job, here or on the target. Either way the program ends up in this machine's cache."""

import contextlib
import os
import re
import secrets
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from retrobench.harness.errors import BuildFailed, Crashed, TimedOut, Unreachable
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.harness.system.cache import cached, digest
from retrobench.harness.system.files import expand_home
from retrobench.targets.unix.builders import compilers, sources
from retrobench.targets.unix.builders.sources import FileSet
from retrobench.targets.unix.workspace import LocalWorkspace, Workspace, text, words_of

RUNTIME = Path(__file__).parent.with_name("runtime")
OWN = "retrobench"  # the folder, beside the sources, of the files that the lab adds
BUILD_SECONDS = 900
DISK_FULL = re.compile("No space left|not enough space|quota exceeded", re.IGNORECASE)

# Flags come last, so that they win over the Makefile's, whose -I and -D still apply.
MAKE_CC = """#!/bin/sh
case " $* " in *" -c "* | *.[csS]" "*) echo >"$0.compiled" ;; esac
case " $* " in *" -c "* | *" -E "* | *" -S "*) exec {cc} "$@" {flags} ;; esac
exec {cc} "$@" {flags} {libs}
"""
MAKE = f"""PATH=`/bin/pwd`/{OWN}:$PATH MAKEFLAGS=; export PATH MAKEFLAGS
make CC=lab-cc "$@" || exit
[ -f {OWN}/lab-cc.compiled ] && exit 0
echo 'error: the Makefile never called $(CC) on a source, so the toolchain was not used.' >&2
echo 'Have it compile with $(CC), and do not override CC.' >&2
exit 1"""
# The warning of GCC, clang or XL C, in a source file: on the command line, the lab's own value comes last.
REDEFINED = re.compile(r'\.[ch]"?[:,].*?\W(\w+)\W+(?:macro |has been )?redefined')


class CBuilder:
    """Builds C sources, or runs their Makefile: in the workspace that `target` gives, else here."""

    def __init__(
        self, toolchain: Toolchain, target: Callable[[], Workspace] | None = None, machine: str = ""
    ) -> None:
        self.toolchain = toolchain
        self._target = target
        self._machine = machine

    def accepts(self, variant: Variant) -> bool:
        return variant.make is not None or any(name.lower().endswith(".c") for name in variant.sources)

    @cached_property
    def compiler(self) -> compilers.Compiler:
        question = FileSet({"question.c": compilers.QUESTION})
        ask = ["sh", "-c", '"$@" >answer', "sh", self._cc, *self.toolchain.flags, "-E", "question.c"]
        return compilers.identify(text(self._make(question, ask, "answer")), self.toolchain)

    @cached_property
    def _found(self) -> tuple[str, str]:
        """The compiler's path, and a stamp that changes when it is replaced."""
        name, cc = self.toolchain.name, self.toolchain.cc
        if not cc:
            raise BuildFailed(f"the toolchain {name} names no C compiler. Set its cc in lab.toml.")
        return _find_there(cc, self._target()) if self._target else _find_here(cc)

    @property
    def _cc(self) -> str:
        return self._found[0]

    def build(self, job: Job) -> Binary:
        variant = job.variant
        defines = [f"-D{name}={value}" for name, value in job.defines.items()]
        flags = [*self.toolchain.flags, *variant.flags, *self.compiler.fusing_flags(variant.fusing), *defines]
        libs = [*variant.libs, *self.toolchain.libs]
        if variant.make is None:
            tree = sources.for_compiler(job, [*flags, *libs])
            libs += [] if tree.uses_runtime or "-lm" in libs else ["-lm"]
            names = [sources.relative(name, job.folder) for name in variant.sources]
            names += [f"{OWN}/bench_main.c"] * tree.uses_runtime
            binary = self._compile(tree, names, flags, libs)
        else:
            tree = sources.for_make(job)
            binary = self._run_make(tree, variant.make, str(variant.binary), flags, libs)
        shown = shlex.join([Path(self._cc).name, *flags, *libs])
        shown += "" if variant.make is None else f" ({shlex.join(['make', *variant.make])})"
        return Binary(binary, self.compiler.version, shown, uses_runtime=tree.uses_runtime)

    @cached_property
    def launcher(self) -> bytes:
        """The program that times a plain one."""
        tree = FileSet({}, uses_runtime=True)
        return self._compile(tree, [f"{OWN}/bench_launch.c"], self.toolchain.flags, self.toolchain.libs)

    def _compile(
        self, tree: FileSet, names: Sequence[str], flags: Sequence[str], libs: Sequence[str]
    ) -> bytes:
        own = {"program": b""}  # so that its folder is there
        if tree.uses_runtime:
            own |= {path.name: path.read_bytes() for path in sorted(RUNTIME.glob("bench*.[ch]"))}
            flags, names = [*flags, f"-I{OWN}"], [*names, f"{OWN}/bench_report.c"]
        argv = [self._cc, *flags, "-I.", "-o", f"{OWN}/program", *names, *libs]
        return self._make(_with_own(tree, own), argv, f"{OWN}/program", flags)

    def _run_make(
        self, tree: FileSet, arguments: Sequence[str], binary: str, flags: Sequence[str], libs: Sequence[str]
    ) -> bytes:
        script = MAKE_CC.format(cc=shlex.quote(self._cc), flags=shlex.join(flags), libs=shlex.join(libs))
        tree = _with_own(tree, {"lab-cc": os.fsencode(script)})
        return self._make(tree, ["sh", "-c", MAKE, "sh", *arguments], binary, flags)

    def _make(self, tree: FileSet, argv: Sequence[str], product: str, flags: Sequence[str] = ()) -> bytes:
        """The file that a command makes from these files. The command runs only if the cache lacks it."""

        def fill(folder: Path) -> None:
            try:
                with self._scratch(tree) as (workspace, home):
                    (folder / "product").write_bytes(_produce(workspace, home, argv, product, flags))
            except (TimedOut, Crashed) as error:
                raise BuildFailed(f"the build did not end: {error}", log=error.log) from None

        files = digest(part for pair in tree.files.items() for part in pair)
        return (
            cached([self._machine, *self._found, files, tree.home, product, *argv], fill) / "product"
        ).read_bytes()

    @contextlib.contextmanager
    def _scratch(self, tree: FileSet) -> Iterator[tuple[Workspace, str]]:
        """A private copy of the files, and the folder to build in. If the build fails, `close` tidies up."""
        folder = f"build-{secrets.token_hex(4)}"
        with contextlib.ExitStack() as stack:
            workspace = (
                self._target() if self._target else stack.enter_context(contextlib.closing(LocalWorkspace()))
            )
            workspace.put(folder, tree.files)
            yield workspace, os.path.normpath(f"{folder}/{tree.home}")
            if self._target:
                workspace.run(["rm", "-rf", folder], ".", 60)


def _with_own(tree: FileSet, own: dict[str, bytes]) -> FileSet:
    added = {os.path.normpath(f"{tree.home}/{OWN}/{name}"): content for name, content in own.items()}
    return FileSet({**tree.files, **added}, tree.home)


def _produce(
    workspace: Workspace, folder: str, argv: Sequence[str], product: str, flags: Sequence[str]
) -> bytes:
    built = workspace.run(argv, folder, BUILD_SECONDS)
    words = words_of(built)
    log = f"$ {shlex.join(argv)}\n{words}\n"
    if built.returncode != 0 and DISK_FULL.search(words):
        raise Unreachable(f"the disk filled up during the build. Make room on it.\n{_gist(words)}", log=log)
    if built.returncode != 0:
        raise BuildFailed(f"the build failed:\n{_gist(words) or f'exit status {built.returncode}'}", log=log)
    for name in REDEFINED.findall(words):
        if any(flag.startswith(f"-D{name}=") for flag in flags):
            raise BuildFailed(
                f"the sources define {name} again, so the value that the lab passes would have no effect. "
                f"Put their #define between #ifndef {name} and #endif.",
                log=log,
            )
    fetched = workspace.run(["cat", f"./{product}"], folder, BUILD_SECONDS)
    if fetched.returncode != 0 or not fetched.stdout:
        raise BuildFailed(f"the build ended well but left no {product}. Check bench.toml.", log=log)
    return fetched.stdout


def _gist(words: str) -> str:
    """A screenful from the first error, which warnings and make's commands may precede by pages."""
    lines = words.splitlines()
    errors = (at for at, line in enumerate(lines) if re.search(r"\berror\b|\([SEU]\)|undefined|\*\*\*", line))
    first = max(0, min(next(errors, 0) - 1, len(lines) - 15))
    return "\n".join(line[:300] for line in lines[first : first + 15])


def _find_here(cc: str) -> tuple[str, str]:
    """The compiler's path, and a stamp that changes when it is replaced."""
    if not (path := shutil.which(expand_home(cc))):
        raise BuildFailed(f"{cc} is not installed. Install it, or correct the toolchain's cc.")
    status = Path(path).stat()
    return str(Path(path).absolute()), f"{Path(path).resolve()} {status.st_size} {status.st_mtime_ns}"


def _find_there(cc: str, workspace: Workspace) -> tuple[str, str]:
    found = workspace.run(["sh", "-c", 'cc=`command -v "$1"` && cksum "$cc"', "sh", cc], ".", 60)
    if found.returncode != 0:
        raise BuildFailed(f"{cc} is not on the target. Give its full path as the toolchain's cc.")
    return cc, text(found.stdout)
