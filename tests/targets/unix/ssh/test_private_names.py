"""Only paramiko_private.py may use paramiko's private names, which any release may change."""

import ast

import paramiko
import pytest

from tests.support.tools import ROOT

FOLDER = ROOT / "targets/unix/ssh"
TRANSPORT_NAMES = {name for name in dir(paramiko.Transport) if name[0] == "_" and name[1] != "_"}


def private_uses(source):
    """Another object's private attributes, private imports, and Transport's private names in any form."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            found.add(node.attr)
        elif isinstance(node, ast.alias):
            found.add(node.name)
        elif isinstance(node, ast.Attribute):
            found |= {node.attr} & TRANSPORT_NAMES
        elif isinstance(node, ast.FunctionDef):
            found |= {node.name} & TRANSPORT_NAMES
        elif isinstance(node, ast.Constant):
            found |= {node.value} & TRANSPORT_NAMES
    return {name for name in found if name.startswith("_") and not name.endswith("__")}


def test_one_module_uses_them():
    users = [file.name for file in FOLDER.glob("*.py") if private_uses(file.read_text())]
    assert users == ["paramiko_private.py"]


@pytest.mark.parametrize(
    "source",
    [
        "agent._connect(link)",
        "getattr(paramiko.Transport, '_kex_info')",
        "def _verify_key(self): pass",
        "self._send_message(message)",
        "from paramiko.pkey import _unpad_openssh",
    ],
)
def test_each_kind_of_use_is_seen(source):
    assert private_uses(source)
