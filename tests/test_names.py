"""Names that would mislead a reader of the source."""

import ast
from collections import Counter

from helpers import ROOT

NODES = [
    node for path in (ROOT / "src").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
]


def test_no_two_classes_share_a_name():
    names = Counter(node.name.lstrip("_") for node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1] == []


def test_nothing_is_just_called_own():
    assert "own" not in {getattr(node, "id", getattr(node, "arg", None)) for node in NODES}
