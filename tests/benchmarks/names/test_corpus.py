import pytest

from retrobench.benchmarks.names import corpus
from retrobench.harness.errors import UsageError
from tests.support.names import write_corpus


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "my names.txt").write_bytes(data)
        return corpus.load(tmp_path / "my names.txt")

    return load


def test_each_word_and_each_end_is_an_example(load):
    loaded = load(b"B A C\nA\nA\n")
    assert loaded.words == ("<END>", "A", "B", "C")
    assert list(loaded.examples()) == [
        (0, 0, 2),
        (0, 2, 1),
        (2, 1, 3),
        (1, 3, 0),
        *[(0, 0, 1), (0, 1, 0)] * 2,
    ]


@pytest.mark.parametrize(
    "typed",
    [b"\xef\xbb\xbfZX 81\r\nPET\r\n", b"\n  zx \t 81 \n \n\nPet", b"ZX 81\rPET\r"],
)
def test_a_file_as_people_save_it(load, typed):
    assert load(typed) == load(b"ZX 81\nPET\n")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (b" \n\n", "is empty"),
        (b"A\n\nB <end>\n", "line 3: <END>"),
        ("A\nStra\N{LATIN SMALL LETTER SHARP S}e\n".encode(), r"line 2: .*U\+00DF"),
        (b"A\x0cB\n", r"line 1: .*U\+000C"),
        (b"A\ncaf\xe9\n", "line 2: this is not UTF-8"),
        (b"A\n" * 501, "line 501: .* 1,000 examples"),
        (b"\n".join(b"%d" % number for number in range(100)), "101 tokens"),
        pytest.param(b"A\n" + b"X" * 20_000, "20,001 letters", id="letters"),
    ],
)
def test_a_refusal_names_its_cause(load, typed, message):
    with pytest.raises(UsageError, match=message):
        load(typed)


def test_the_limits_themselves_are_allowed(tmp_path):
    loaded = corpus.load(write_corpus(tmp_path / "most.txt", 100, 1000))
    assert (len(loaded.words), len(loaded.stream)) == (100, 1000)
