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
    "_version _support",
    "_storage",
    "_reading",
    "_auditing",
    "_inference",
    "_labels",
    "_bbmc",
    "_ranking",
    "_planning",
    "compat datasets plots simulate _load",
    "_apps __main__",
]
WITHIN_LABELS = (
    "checks annotation latent_class dependence recalibration fitting tables decisions saving models"
)
NAMED_TUPLE = {"_make", "_replace", "_asdict", "_fields"}


def imports(tree):
    """Those inside functions and under TYPE_CHECKING count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("crowdstan"):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in MODULES else node.module


def upward(layers, prefix):
    rank = {name: number for number, names in enumerate(layers) for name in names.split()}
    inner = {m: m.removeprefix(prefix).split(".")[0] for m in MODULES if m.startswith(prefix)}
    pairs = [(m, target) for m in inner for target in imports(MODULES[m]) if target in inner]
    assert len(pairs) > 100
    return [(m, target) for m, target in pairs if rank[inner[target]] > rank[inner[m]]]


def test_imports_run_one_way_but_for_each_fits_report():
    assert sorted(target for _, target in upward(LAYERS, "crowdstan.")) == [
        f"crowdstan._apps.report.{page}" for page in ("page", "page", "ranking")
    ]


def test_imports_run_one_way_within_the_label_models():
    assert upward(WITHIN_LABELS.split(), "crowdstan._labels.") == []


def test_each_folder_says_what_belongs_there():
    folders = {path.parent for path in PACKAGE.rglob("*.py")}
    assert all(ast.get_docstring(ast.parse((f / "__init__.py").read_text())) for f in folders)


def test_no_modules_form_a_cycle():
    graph = {name: set(imports(tree)) for name, tree in MODULES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(MODULES)


@pytest.mark.parametrize("name", sorted(MODULES))
def test_no_module_reaches_into_anothers_underscored_members(name):
    nodes = list(ast.walk(MODULES[name]))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if getattr(node.value, "id", "") in ("self", "cls")}
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)} | NAMED_TUPLE
    if name == "crowdstan._planning.loops":  # asyncio has no public way to run a loop from within.
        own |= {"_enter_task", "_leave_task", "_ready", "_run_once"}
    used = {node.attr for node in attributes} | {n.name for n in nodes if isinstance(n, ast.alias)}
    assert {word for word in used - own if word[0] == "_" and not word.endswith("__")} == set()


KIND_NAMES = {"FULL", "FULL_KIND", "YES_NO_KIND", "RATING_KIND", "Full", "YesNo", "Rating"}
KIND_NAMES |= {"SCORE_KIND", "SECOND_CLASS", "Score"}
KIND_WORDS = {"full", "yes-no", "theta", "confusion"}
MAY_NAME_A_KIND = {
    "_reading": "It defines them, and reads their columns.",
    "_auditing.leave_one_out": "It puts answers of different kinds in one form, to compare them.",
    "_labels.models.crowd": "A model says which kinds it reads.",
    "_labels.models.paper": "The same.",
    "_labels.models.latent_class": "The same.",
    "_labels.models.multilabel": "It turns yes/no answers about tags into full votes.",
    "_bbmc.problem": "BBMC reads full votes alone.",
    "_labels.annotation.parts.ordered": "It is the labeler model of ratings.",
    "_labels.models.paper_stan": "The paper has a Stan program for each kind.",
    "_labels.annotation.plain": "The readable Stan programs have variables for each kind,",
    "_labels.annotation.parts.fixed": "for which these two give data",
    "_labels.annotation.parts.pooled": "and starts.",
    "_labels.annotation.parts.look_alikes": "Its matrix borrows a full vote's layout in Stan.",
    "_planning.costs": "compare_costs compares the two.",
    "_storage.migration": "Format 1 named them.",
    "_auditing.estimates.view": "A score counts by its place on the scale, and not by its bin.",
    "_apps.cli": "Its flags name them.",
    "_apps.serve": "Its pages ask them.",
    "simulate": "Its crowds cast them.",
    "compat": "crowd-kit has full votes alone.",
}


def names_a_kind(tree):
    nodes = list(ast.walk(tree))
    names = {getattr(node, "id", getattr(node, "name", None)) for node in nodes}
    words = {node.value for node in nodes if isinstance(node, ast.Constant)}
    return bool(names & KIND_NAMES or words & KIND_WORDS)


def test_only_the_listed_places_name_a_kind_of_vote():
    def place(module):
        inner = module.removeprefix("crowdstan.")
        return next((p for p in MAY_NAME_A_KIND if f"{inner}.".startswith(f"{p}.")), module)

    assert {place(m) for m, tree in MODULES.items() if names_a_kind(tree)} == set(MAY_NAME_A_KIND)


PROTOCOLS = (
    "_labels.annotation.protocols",
    "_labels.annotation.plain",
    "_inference.engines.protocols",
    "_reading.kinds.kind",
)


def test_the_architecture_page_names_the_protocols_of_parts_and_engines():
    page = (PACKAGE.parents[1] / "docs" / "architecture.md").read_text()
    protocols = [
        node.name
        for module in PROTOCOLS
        for node in MODULES[f"crowdstan.{module}"].body
        if {"Protocol", "ABC"} & set(map(ast.unparse, getattr(node, "bases", [])))
    ]
    assert len(protocols) > 8 and [name for name in protocols if f"`{name}`" not in page] == []


def test_only_the_truth_stage_asks_whether_a_fit_is_robust():
    def asks(tree):
        return any(isinstance(n, ast.Attribute) and n.attr == "robust" for n in ast.walk(tree))

    found = {name for name, tree in MODULES.items() if asks(tree)}
    assert found == {
        "crowdstan._labels.recalibration.recalibrator",
        "crowdstan._labels.models.crowd",
    }
