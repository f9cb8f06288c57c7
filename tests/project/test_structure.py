"""Imports run one way, and a module's underscored members stay its own."""

import ast
import graphlib
from pathlib import Path

import pytest

import crowdstan as cs

PACKAGE = Path(cs.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
}
# A layer imports only from itself and from those before it.
LAYERS = [
    "_compiled _downloads _errors _files _html _limits _locations _machine _types _version",
    "_softmax",
    "_votes datasets",
    "_kinds _side",
    "_core",
    "_parts simulate",
    "_checks",
    "_truth",
    "_engines",
    "_results",
    "_decisions _bbmc",
    "plots",
    "_report",
    "_models",
    "_planning compat",
    "_load _serve",
    "_cli __main__",
]
NAMED_TUPLE = {"_replace", "_asdict", "_fields"}


def imports(tree):
    """Those inside functions and under TYPE_CHECKING count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("crowdstan"):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in MODULES else node.module


def test_imports_run_one_way():
    rank = {name: number for number, names in enumerate(LAYERS) for name in names.split()}
    pairs = [(name, target) for name, tree in MODULES.items() for target in imports(tree)]
    assert len(pairs) > 100
    assert [p for p in pairs if rank[p[1].split(".")[1]] > rank[p[0].split(".")[1]]] == []


def test_no_modules_form_a_cycle():
    graph = {name: set(imports(tree)) for name, tree in MODULES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(MODULES)


@pytest.mark.parametrize("name", sorted(MODULES))
def test_no_module_reaches_into_anothers_underscored_members(name):
    nodes = list(ast.walk(MODULES[name]))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if getattr(node.value, "id", "") in ("self", "cls")}
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)} | NAMED_TUPLE
    used = {node.attr for node in attributes} | {n.name for n in nodes if isinstance(n, ast.alias)}
    assert {word for word in used - own if word[0] == "_" and not word.endswith("__")} == set()
