import pytest

from retrobench.harness.system import ownership
from tests.support.labs import write


@pytest.mark.parametrize(
    ("name", "is_the_users"),
    [
        ("usr/share/words", False),
        ("usr/src/app/benchmarks/b/table.txt", True),
        ("usr/src/checkout/generate.sh", True),
        ("usr/src/app/.venv/lib/site-packages/module.py", False),
        ("etc/passwd", False),
        ("home/table.txt", True),
    ],
)
def test_a_lab_or_checkout_within_a_system_folder_is_the_users(tmp_path, monkeypatch, name, is_the_users):
    monkeypatch.setattr(ownership, "SYSTEM", {tmp_path / "usr", tmp_path / "etc"})
    write(tmp_path, {"usr/src/app/lab.toml": "", "usr/src/checkout/.git": "", "etc/.git": "", name: ""})
    assert ownership.is_the_users(tmp_path / name) == is_the_users
