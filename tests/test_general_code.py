"""General code sees a family only through its Family object."""

import ast
import re
from pathlib import Path

from offgap.formulations.families import BUILT_IN

ROOT = Path(__file__).parents[1]
LAYERS = "formulations", "solvers", "learners", "comparisons", "cli"
# Beside these, a family's own folders and files may name it.
MAY_NAME_A_FAMILY = (
    "formulations/families.py",  # the registry
    "comparisons/twin/",  # a part of partial
    "comparisons/federated/",  # prices training by joint's and partial's physics
    "comparisons/papers/",
    "comparisons/benchmarks/",
    "comparisons/reference/",
)


def mentions(code):
    """Each line that imports a family's module, or has its name in a string or a class's name.

    Docstrings, comments and the help of an option may use a family as an example.
    """
    name = re.compile(rf"\b({'|'.join(BUILT_IN)})\b")
    own_class = re.compile(rf"({'|'.join(each.title() for each in BUILT_IN)})[A-Z]")
    tree = ast.parse(code)
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    prose |= {n.value for n in ast.walk(tree) if isinstance(n, ast.keyword) and n.arg == "help"}
    for node in ast.walk(tree):
        texts = []
        if isinstance(node, ast.Import) or (
            isinstance(node, ast.ImportFrom) and node.module != "functools"
        ):
            texts = [getattr(node, "module", None) or "", *(each.name for each in node.names)]
        elif isinstance(node, ast.Constant) and node not in prose:
            texts = [str(node.value)]
        if any(name.search(text) or own_class.match(text) for text in texts):
            yield node.lineno


def is_general(path):
    is_a_familys = any(re.split(r"[_.]", part)[0] in BUILT_IN for part in path.parts)
    return not is_a_familys and not path.as_posix().startswith(MAY_NAME_A_FAMILY)


def test_general_code_names_no_family():
    files = [file.relative_to(ROOT) for layer in LAYERS for file in (ROOT / layer).rglob("*.py")]
    found = [
        f"{file}:{line}"
        for file in filter(is_general, files)
        for line in mentions((ROOT / file).read_bytes())
    ]
    assert not found


def test_each_way_to_name_a_family_is_noticed():
    code = 'from .joint import a\nfrom . import partial\nb == "joint"\nfrom .c import JointScore\n'
    harmless = '"""As in joint."""\nfrom functools import partial\n'
    assert sorted(mentions(code)) == [1, 2, 3, 4] and not list(mentions(harmless))
