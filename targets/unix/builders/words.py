"""Sorting the words of a compiler's command line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

CXX = {".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP"}
ASSEMBLY = {".s", ".S", ".sx"}
LINKED_FILE = re.compile(r"[^-].*\.(o|a|so[.\d]*)")
TAKES_A_VALUE = {
    *("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-T", "-u", "-z", "-e", "-B", "-MF", "-MT", "-MQ"),
    *("-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "-target", "-mllvm"),
    *("-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang", "--param", "--sysroot"),
}
FOR_THE_LINKER = re.compile(r"-[lLT].*|-Wl,.*|-Xlinker|-[uzes]|-rdynamic|-fuse-ld=.*")
A_FILE = re.compile(r"(?![-@]).*")
C_STANDARD, CXX_STANDARD = re.compile(r"-std=(c|gnu|iso)\d.*"), re.compile(r"-std=\w+\+\+.*")
FOR_THE_OUTPUT = re.compile(r"-[cSEP]|-o.*|-M.*|-Wp,-M.*|-save-temps.*")

Option = tuple[str, ...]  # one word, or an option and its value


def is_c(name: str) -> bool:
    """C or C++."""
    return PurePath(name).suffix in (".c", *CXX)


def is_cxx(name: str) -> bool:
    return PurePath(name).suffix in CXX


def is_source(name: str) -> bool:
    return is_c(name) or PurePath(name).suffix in ASSEMBLY


def options(words: Iterable[str]) -> Iterator[Option]:
    remaining = iter(words)
    for word in remaining:
        yield (word, next(remaining, "")) if word in TAKES_A_VALUE else (word,)


def files_in(words: Iterable[str]) -> list[str]:
    return [option[0] for option in options(words) if not option[0].startswith("-")]


def libraries_in(words: Iterable[str]) -> list[str]:
    """As -lname, or by path."""
    joined = map("".join, options(words))
    return [
        word
        for word in joined
        if word.startswith("-l") or (LINKED_FILE.fullmatch(word) and word[-2:] != ".o")
    ]


def values_of(name: str, words: Iterable[str]) -> list[str]:
    """Of an option such as -L, joined to it or following it."""
    return ["".join(option).removeprefix(name) for option in options(words) if option[0].startswith(name)]


def for_compiling(words: Iterable[str], source: str) -> list[str]:
    """Without files, the linker's options, and a standard that is for the other language."""
    return without_linking(for_language(words, source))


def without_linking(words: Iterable[str]) -> list[str]:
    return _without(FOR_THE_LINKER, _without(A_FILE, words))


def for_language(words: Iterable[str], source: str) -> list[str]:
    """Without a standard that is for the other language."""
    return _without(C_STANDARD if is_cxx(source) else CXX_STANDARD, words)


def without_macros(words: Iterable[str], names: Iterable[str]) -> list[str]:
    return _without(re.compile("|".join(rf"-[DU]{re.escape(name)}(=.*)?" for name in names)), words)


def defining_afresh(words: Iterable[str]) -> list[str]:
    """With a -U before each -D, or a second value fails under -Werror. Not for XL C, whose -U wins."""
    afresh: list[str] = []
    for option in options(words):
        afresh += [f"-U{name}" for name in re.findall(r"^-D(\w+)", "".join(option))]
        afresh += option
    return afresh


def for_preprocessing(words: Iterable[str], source: str) -> list[str]:
    """As for compiling, and without the options that say what to write."""
    return _without(FOR_THE_OUTPUT, for_compiling(words, source))


def for_linking(words: Iterable[str]) -> list[str]:
    """Without -x, which would have objects read as sources."""
    return _without(re.compile("-x.*"), words)


def _without(unwanted: re.Pattern[str], words: Iterable[str]) -> list[str]:
    return [word for option in options(words) if not unwanted.fullmatch(option[0]) for word in option]


def only_compiles(words: Sequence[str]) -> bool:
    return bool({"-c", "-S", "-E", "-M", "-MM"} & set(words))
