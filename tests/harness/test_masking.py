"""A secret that a build or a benchmark's Python lets slip is neither stored nor mailed."""

import random
import string

import pytest

from retrobench import UsageError, load_lab
from retrobench.harness.execution.pipeline import execute
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.masking import masked
from retrobench.targets.builders.failures import _gist
from tests.support.labs import GREETING, make_lab, write
from tests.support.python_target import python_lab
from tests.support.tools import lab, need

SECRET = "hush4hush"


@pytest.mark.parametrize("name", ["GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "db_pass", "KEY"])
def test_a_variables_name_stands_for_its_secret(monkeypatch, name):
    monkeypatch.setenv(name, SECRET)
    assert masked(f"curl -H 'Bearer {SECRET}'") == f"curl -H 'Bearer ${name}'"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GIT_AUTHOR_NAME", "Builder"),
        ("KEYBOARD", "english"),
        ("KEY_BITS", "2048"),
        ("MAX_TOKENS", "100000"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("SSH_AUTH_SOCK", "/usr/bin"),
    ],
)
def test_other_variables_are_let_be(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert masked(f"it has {value}") == f"it has {value}"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("git clone https://me:word@127.0.0.1/a.git", "git clone https://...@127.0.0.1/a.git"),
        (f'gcc -DAPI_KEY=\\"{SECRET}\\" -O2', 'gcc -DAPI_KEY=\\"$API_KEY\\" -O2'),
        ("got 'ghp_a1b2c3d4e5'...", "got 'ghp_$A_TOKEN'..."),
        ("gcc -DNEXT_TOKEN=scan_simple -DN=1234567", "gcc -DNEXT_TOKEN=scan_simple -DN=1234567"),
    ],
)
def test_a_login_a_macro_or_a_piece_is_masked_and_nothing_else(monkeypatch, text, shown):
    monkeypatch.setenv("CPPFLAGS", f'-DAPI_KEY=\\"{SECRET}\\"')
    monkeypatch.setenv("A_TOKEN", "ghp_a1b2c3d4e5f6g7h8")
    monkeypatch.setenv("DB_PASS", "123456")
    assert masked(text) == shown


@pytest.mark.parametrize("name", ["SECRET_KEY", "LICENSE_KEY", "WIFI_PASS"])
def test_so_is_the_whole_of_any_such_macro_in_the_environments_flags(monkeypatch, name):
    monkeypatch.setenv("CFLAGS", f'-O2 -D{name}=\\"Hunter2.xyzzy\\"')
    assert masked('-DA="Hunter2.xyzzy"') == f'-DA="${name}"'


def test_a_line_that_an_unchecked_row_quotes_is_masked(tmp_path, monkeypatch):
    monkeypatch.setenv("A_TOKEN", SECRET)
    source = f"print(6 * 7); print('FAIL {SECRET} in 3 ms')"
    own = python_lab(
        tmp_path, monkeypatch, 'expected = "out"\nignore_lines = [" ms"]', source, {"out": "42\n"}
    )
    assert "FAIL $A_TOKEN" in execute(own, plan(own, Selection()))[0].detail


def test_no_part_of_a_secret_is_left_where_a_long_line_is_cut(monkeypatch):
    chance = random.Random(1)
    for _ in range(100):
        secret = "".join(chance.choices(string.ascii_lowercase, k=40))
        monkeypatch.setenv("A_TOKEN", secret)
        assert secret[:4] not in _gist("." * chance.randrange(250, 310) + secret)


@pytest.mark.parametrize("line", ['notify "curl {}"', 'notify += "curl {}"', "Update = curl {}"])
def test_a_mistyped_nightly_command_is_not_quoted(tmp_path, line):
    write(tmp_path, {"lab.toml": f"[nightly]\n{line.format(SECRET)}"})
    with pytest.raises(UsageError, match="line 2") as caught:
        load_lab(tmp_path / "lab.toml")
    assert SECRET not in str(caught.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        {
            "bench.toml": 'agree_with = "host"\nvariants.v = { make = [], binary = "it" }',
            "Makefile": "it:\n\ttrue $(A_TOKEN)\n\t$(CC) -o it missing.c",
        },
        {
            "bench.toml": 'reference = "reference.py"\nvariants.v.sources = ["main.c"]',
            "reference.py": "import os\ndef prepare(*_): raise OSError(os.environ['A_TOKEN'])",
        },
    ],
)
def test_a_failed_night_leaves_it_nowhere(tmp_path, monkeypatch, files):
    need("make")
    monkeypatch.setenv("A_TOKEN", SECRET)
    settings = (
        'targets.host.toolchains = ["gcc"]\n[nightly]\ntargets = ["host"]\nnotify = "cat >results/mail"'
    )
    make_lab(tmp_path, {"main.c": GREETING, **files}, settings)
    lab("nightly", cwd=tmp_path)
    assert "$A_TOKEN" in (tmp_path / "results/mail").read_text()
    kept = [file for file in (tmp_path / "results").rglob("*") if file.is_file()]
    assert [file for file in kept if SECRET.encode() in file.read_bytes()] == []
