"""A text file of names, turned into tokens and training examples."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from retrobench import UsageError
from retrobench.harness.system.files import read_text

DEFAULT = Path(__file__).with_name("corpus.txt")
END = 0
END_WORD = "<END>"

# What a 32K CoCo can hold at the greatest width.
MAX_TOKENS = 100
MAX_EXAMPLES = 1000
# In all the different words. How many of these a CoCo has room for depends on the model: see assembly.py.
MAX_LETTERS = 20_000


@dataclass(frozen=True)
class Corpus:
    words: tuple[str, ...]  # by token
    stream: bytes  # every name's tokens, each name closed by END

    @property
    def letters(self) -> int:
        """In all the different words."""
        return sum(map(len, self.words[1:]))

    def examples(self) -> Iterator[tuple[int, int, int]]:
        """The window's two tokens, and the token that follows them."""
        a = b = END
        for y in self.stream:
            yield a, b, y
            a, b = (END, END) if y == END else (b, y)

    def spell(self, tokens: list[int]) -> str:
        return " ".join(self.words[token] for token in tokens if token != END)


def load(path: Path) -> Corpus:
    text: list[str] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        name = _words(line, f"{path}, line {number}")
        if name:
            text += [*name, END_WORD]
        if len(text) > MAX_EXAMPLES:
            raise UsageError(
                f"{path}, line {number}: the corpus passes the limit of {MAX_EXAMPLES:,} examples here "
                "(one for each word, and one more for each name). Remove some names."
            )
    if not text:
        raise UsageError(f"{path}: the corpus is empty. Write one name on each line.")
    words = (END_WORD, *sorted(set(text) - {END_WORD}))
    if len(words) > MAX_TOKENS:
        raise UsageError(
            f"{path}: the corpus has {len(words)} tokens (its different words, and END), "
            f"and the limit is {MAX_TOKENS}. Remove some names."
        )
    corpus = Corpus(words, bytes(map(words.index, text)))
    if corpus.letters > MAX_LETTERS:
        raise UsageError(
            f"{path}: the different words have {corpus.letters:,} letters in all, and the limit is "
            f"{MAX_LETTERS:,}. Shorten some."
        )
    return corpus


def _words(line: str, where: str) -> list[str]:
    for letter in line.replace("\t", " "):
        if not " " <= letter <= "~":
            raise UsageError(
                f"{where}: {letter!r} (U+{ord(letter):04X}) is not printable ASCII, which is all that "
                "a CoCo can show. Replace it."
            )
    words = line.upper().split()
    if END_WORD in words:
        raise UsageError(f"{where}: {END_WORD} is the model's own mark for the end of a name. Remove it.")
    return words
