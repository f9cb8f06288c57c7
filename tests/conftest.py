"""Fits are slow, so the tests share them."""

import os
import random
import shutil
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import settings

import crowdstan as cs
from crowdstan._inference.engines import registry

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup():
    """A fit without a seed gets the next of one sequence, which starts again for each test."""
    registry.secrets = SimpleNamespace(randbits=random.Random(0).getrandbits)


@pytest.fixture(scope="session")
def real():
    """The datasets module, where there is a local copy: tests never download."""
    if not os.environ.get("CROWDSTAN_DATA"):
        pytest.skip("CROWDSTAN_DATA doesn't name a local copy of the public data sets")
    return cs.datasets


@pytest.fixture(scope="session")
def real_fit(real):
    @cache
    def fit(name, model, method):
        data = getattr(real, name)()
        votes = data.full_votes if model is cs.DawidSkeneModel else data.votes
        result = model().fit(votes, audit=data.gold, method=method, seed=1)
        return result, result.evaluate(data.truth)

    return fit


@pytest.fixture(scope="session")
def mixed():
    return cs.simulate.crowd(300, 8, 3, gold=45, kind="both", look_alikes=True, seed=1)


@pytest.fixture(scope="session")
def mixed_fit(mixed):
    @cache
    def fit(method, robust=True):
        model = cs.CrowdModel(robust=robust)
        return model.fit(mixed.votes, audit=mixed.gold, method=method, seed=1)

    return fit


@pytest.fixture(scope="session")
def opinions():
    return cs.simulate.preferences(150, 6, features=2, share_labelled=0.4, seed=3)


@pytest.fixture(scope="session")
def opinions_fit(opinions):
    model = cs.PreferenceModel(max_preferences=3)
    return model.fit(opinions.votes, opinions.features, seed=1, draws=3000)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    patience = 180_000  # A busy machine may be slow, and only a fault waits it out.
    expect.set_options(timeout=patience)

    programs = [
        os.environ.get("CROWDSTAN_BROWSER"),
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]
    path = next(filter(None, map(shutil.which, filter(None, programs))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)

        def new_page(**options):
            page = chromium.new_page(**options)
            page.set_default_timeout(patience)
            return page

        def new_context():
            context = chromium.new_context()
            context.set_default_timeout(patience)
            return context

        yield SimpleNamespace(new_page=new_page, new_context=new_context)
