"""The names that the docs show are pinned in public_api.txt, so that none changes by accident."""

import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import crowdstan as cs
from crowdstan._apps.cli.parser import build_parser

PACKAGE = Path(cs.__file__).parent
PAGES = " ".join(page.read_text() for page in (PACKAGE.parents[1] / "docs").glob("*.md"))
SHOWN = set(re.findall(r"\w+", " ".join(code for _, code in re.findall(r"(?s)(`+)(.+?)\1", PAGES))))


def signature(function):
    found = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def describe(name, thing):
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from describe(f"{name}.{member}", getattr(thing, member))
    elif inspect.isfunction(thing):
        yield name + signature(thing)
    elif not inspect.isclass(thing):
        yield name
    elif issubclass(thing, Exception):
        yield f"{name} < {', '.join(base.__name__ for base in thing.__bases__)}"
    else:
        is_result = dataclasses.is_dataclass(thing)  # Users don't construct these.
        yield name + ("" if is_result else signature(thing))
        fields = [field.name for field in dataclasses.fields(thing)] if is_result else []
        for member in sorted({*dir(thing), *fields}):
            if member in SHOWN and not member.startswith("_") and not hasattr(dict, member):
                yield from describe(f"{name}.{member}", getattr(thing, member, None))


def public_api():
    yield from describe("cs", cs)
    for command, parser in build_parser()._subparsers._group_actions[0].choices.items():
        flags = [flag for action in parser._actions for flag in action.option_strings]
        yield from (f"crowdstan {command} {flag}" for flag in flags if flag not in ("-h", "--help"))


def test_the_public_api_is_as_pinned():
    assert list(public_api()) == Path(__file__).with_name("public_api.txt").read_text().splitlines()


def test_the_api_page_names_every_public_name():
    """As code, and as a whole word: "labeler" isn't documented by "labelers" or by prose."""
    page = (PACKAGE.parents[1] / "docs" / "api.md").read_text()
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", page))))
    names = [*cs.__all__, *cs.plots.__all__, *cs.simulate.__all__, *cs.datasets.__all__]
    names += [
        name
        for owner in (cs.Fit, cs.PreferenceFit, cs.RankingFit, cs.Planner)
        for name in dir(owner)
    ]
    assert [name for name in names if name not in words and name[0] != "_"] == []


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_and_a_cavi_fit_import_nothing_heavy():
    heavy = {"arviz", "matplotlib", "numba", "cmdstanpy", "xarray"}
    for_help = imported_by("-m", "crowdstan", "--help")
    assert "argparse" in for_help and not for_help & {*heavy, "pandas", "numpy"}
    fit = "cs.CrowdModel().fit(cs.simulate.crowd().votes, method='cavi').labelers"
    assert not imported_by("-c", f"import crowdstan as cs; {fit}") & heavy
