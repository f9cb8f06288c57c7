import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path

import arviz as az
import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import full_votes

import crowdstan as cs
from crowdstan._storage.migration import migrate
from crowdstan._support.files import write_files

FIXTURES = Path(__file__).parents[1] / "fixtures"
every_format = pytest.mark.parametrize("folder", [f"format-{n}" for n in range(1, 6)])


@pytest.mark.parametrize("method", ["nuts", "advi", "cavi"])
def test_a_saved_fit_loads_equal(mixed, mixed_fit, method, tmp_path):
    fit, path = mixed_fit(method), tmp_path / "a folder" / "fit.nc"
    fit.save(path)
    loaded = cs.load(path)
    for name in ("labels", "probabilities", "labelers", "look_alikes"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name))
    pd.testing.assert_frame_equal(loaded.predict(mixed.votes), fit.predict(mixed.votes))
    assert loaded.posterior.identical(fit.posterior)
    assert (loaded.diagnostics, loaded.timing, repr(loaded)) == (
        fit.diagnostics,
        fit.timing,
        repr(fit),
    )
    with xr.open_dataset(path, group="posterior") as opened:
        np.testing.assert_array_equal(opened["theta"], fit.posterior["theta"])
    assert (
        len(az.summary(az.from_netcdf(shutil.copy(path, tmp_path / "copy.nc")), var_names=["pi"]))
        == 3
    )


def test_odd_names_survive(tmp_path):
    items = [2**70, "naïve\0/ 漢", 2.5, ("a", 1)]
    fit = cs.CrowdModel().fit(
        full_votes([(i, i, "ab"[n % 2]) for n, i in enumerate(items)]), method="cavi"
    )
    fit.save(tmp_path / "fit.nc")
    loaded = cs.load(tmp_path / "fit.nc")
    assert set(loaded.labels.index) == set(loaded.posterior["labeler"].to_numpy()) == set(items)


@pytest.fixture
def saved(mixed_fit, tmp_path):
    mixed_fit("cavi").save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.99])
def test_a_truncated_file_gets_a_clear_error(saved, kept):
    saved.write_bytes(saved.read_bytes()[: int(kept * saved.stat().st_size)])
    with pytest.raises(cs.InputError, match="truncated"):
        cs.load(saved)


def test_newer_and_foreign_files_get_clear_errors(saved):
    with h5netcdf.File(saved, "r+") as file:
        file.attrs["crowdstan_format"] = 99
    with pytest.raises(cs.InputError, match=r"format version 99.*Upgrade"):
        cs.load(saved)
    xr.Dataset({"x": 1}).to_netcdf(saved, engine="h5netcdf")
    with pytest.raises(cs.InputError, match="didn't write it"):
        cs.load(saved)


def test_saving_replaces_only_on_request(mixed_fit, saved):
    with pytest.raises(cs.InputError, match="overwrite=True"):
        mixed_fit("advi").save(saved)
    assert cs.load(saved).method == "cavi"
    mixed_fit("advi").save(saved, overwrite=True)
    assert cs.load(saved).method == "advi"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), cs.CrowdstanError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failure_leaves_every_old_file_whole(tmp_path, failure, raised):
    def fail(path):
        path.write_text("half")
        raise failure

    writers = {tmp_path / "a": lambda path: path.write_text("new"), tmp_path / "b": fail}
    for path in writers:
        path.write_text("old")
    with pytest.raises(raised):
        write_files(writers, overwrite=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


@pytest.mark.parametrize("name", ["yes-no", "dawid-skene", "crowd-nuts", "crowd-cavi"])
@every_format
def test_fits_of_every_format_still_open(name, folder, tmp_path):
    fit = cs.load(FIXTURES / folder / f"{name}.nc")
    expected = pd.read_csv(FIXTURES / folder / f"{name}.csv", index_col="item")
    np.testing.assert_allclose(fit.probabilities, expected, atol=1e-12)
    unknown = ~fit.labels["is_gold"]
    predicted = fit.predict(fit.votes)
    # An older robust fit predicts by today's recalibration.
    relearned = name.startswith("crowd") and folder in ("format-2", "format-3", "format-4")
    noise = 0.25 if relearned else 0.02 if fit.method == "bbvi" else 1e-9
    confidence = fit.labels["confidence"][unknown]
    np.testing.assert_allclose(predicted["confidence"][unknown], confidence, atol=noise)
    assert predicted["label"][unknown].equals(fit.labels["label"][unknown])
    assert fit.posterior.sizes["draw"] == 20 and len(fit.labelers) == 3
    fit.report(tmp_path / "report.html")


def test_a_latent_class_fit_still_opens():
    fit = cs.load(FIXTURES / "format-5/latent-class.nc")
    expected = pd.read_csv(FIXTURES / "format-5/latent-class.csv", index_col="item")
    for found in (fit.probabilities, fit.predict_proba(fit.votes)):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert list(fit.effects.index) == ["slow", "site[T.site-1]"]


@pytest.mark.parametrize("name", ["anchored", "anchored-gold", "anchored-ordered"])
def test_anchored_fits_keep_their_labels_and_most_predictions(name, tmp_path):
    folder = FIXTURES / "format-2"
    expected = pd.read_csv(folder / f"{name}.csv", index_col="item")
    predicted = pd.read_csv(folder / f"{name}-predicted.csv", index_col="item")
    votes = cs.read_votes(pd.read_csv(folder / f"{name}-new-votes.csv"), repeats="all")
    opened = cs.load(folder / f"{name}.nc")
    opened.save(tmp_path / "again.nc")
    for fit in (opened, cs.load(tmp_path / "again.nc")):
        np.testing.assert_allclose(fit.probabilities, expected, atol=1e-12)
        assert (fit.predict(votes)["label"] == predicted["label"]).mean() >= 0.85
    opened.report(tmp_path / "report.html")
    assert "counts every vote twice" in repr(opened)


@pytest.mark.parametrize("name", ["ordered", "tags"])
@pytest.mark.parametrize("folder", ["format-2", "format-3", "format-4", "format-5"])
def test_fits_of_ratings_and_tags_still_open(name, folder):
    fit = cs.load(FIXTURES / folder / f"{name}.nc")
    expected = pd.read_csv(FIXTURES / folder / f"{name}.csv", index_col="item")
    np.testing.assert_allclose(fit.probabilities, expected, atol=1e-12)
    assert fit.posterior["group_pi"].sizes["draw"] == 20 and fit.labelers["accuracy"].notna().all()


@pytest.mark.filterwarnings("ignore:These shares are the crowd's view")
def test_gold_that_backed_a_bound_when_it_was_saved_still_does():
    """The figures are those that release 0.3.0 gave, but for the share's pseudo-items."""
    fit = cs.load(FIXTURES / "format-4/random-gold.nc")
    assert fit.triage(0.8).checked and len(fit.triage(0.8).accepted) == 160
    np.testing.assert_allclose(fit.prevalence().iloc[1], [0.6487, 0.6010, 0.6944], atol=1e-4)
    assert fit.verdict.error_high == pytest.approx(0.17928, abs=1e-4)
    by_class = cs.load(FIXTURES / "format-4/gold-by-class.nc")
    assert not by_class.triage(0.8).checked and "error rates" in by_class.prevalence().attrs["view"]


def test_a_fit_of_scores_still_opens_and_predicts():
    fit = cs.load(FIXTURES / "format-3/scores.nc")
    expected = pd.read_csv(FIXTURES / "format-3/scores.csv", index_col="item")
    unknown = ~fit.labels["is_gold"]
    np.testing.assert_allclose(fit.probabilities, expected, atol=1e-12)
    assert (fit.predict(fit.votes)["label"] == fit.labels["label"])[unknown].mean() > 0.9
    assert fit.votes.scale == (0, 10)


@every_format
def test_a_preference_fit_and_a_planner_of_every_format_still_open(folder):
    fit = cs.load(FIXTURES / folder / "preference.nc")
    expected = pd.read_csv(FIXTURES / folder / "preference.csv", index_col="item")
    features = expected[["x1", "x2"]]
    np.testing.assert_allclose(fit.predict_proba(features, 0)[1], expected["chance"])
    planner = cs.load(FIXTURES / folder / "planner.nc")
    assert len(planner.pending) == 3 and len(planner.next(100)) == 7  # Its budget is 10.


def test_a_tilde_is_the_home_folder_wherever_a_path_is_given(mixed_fit, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    fit = mixed_fit("cavi")
    fit.save("~/fit.nc")
    cs.load("~/fit.nc").report("~/report.html")
    cs.Planner(cs.CrowdModel(), fit.votes).save("~/planner.nc")
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*")}
    assert written == {"home/fit.nc", "home/report.html", "home/planner.nc"}


def test_an_exports_gold_marks_are_saved(tmp_path):
    rows = {
        "INPUT:text": list("aabb"),
        "OUTPUT:kind": list("xxyy"),
        "GOLDEN:kind": ["x", "x", "", ""],
    }
    pd.DataFrame(rows | {"ASSIGNMENT:worker_id": list("pqpq")}).to_csv(
        tmp_path / "t.csv", index=False
    )
    fit = cs.CrowdModel().fit(tmp_path / "t.csv", method="cavi")
    fit.save(tmp_path / "fit.nc")
    assert fit.votes.gold.to_dict() == {"a": "x"}
    pd.testing.assert_series_equal(cs.load(tmp_path / "fit.nc").votes.gold, fit.votes.gold)


def test_a_subclass_with_its_own_arguments_saves_as_its_family(mixed, tmp_path):
    class Unpooled(cs.CrowdModel):
        def __init__(self):
            super().__init__(pooling=False)

    planner = cs.Planner(Unpooled(), mixed.votes, mixed.gold)
    planner.save(tmp_path / "planner.nc")
    planner.current.save(tmp_path / "fit.nc")
    for loaded in (cs.load(tmp_path / "planner.nc").current, cs.load(tmp_path / "fit.nc")):
        pd.testing.assert_frame_equal(loaded.labelers, planner.current.labelers)


def test_an_edited_program_of_format_2_stays_marked():
    metadata = {"notes": ["Any note.", "The Stan program was edited. Labels follow from it."]}
    migrate(2, "fit", metadata, {})
    kept, added = metadata["notes"]
    assert metadata["edited"] and kept == "Any note." and "ignore any edit" in added


def test_a_column_per_vote_survives_joining_and_saving(tmp_path):
    table = cs.simulate.crowd(20, 3, 2, seed=1).votes
    timed = cs.read_votes(table[:30].assign(took=np.arange(30)), columns={"seconds": "took"})
    planner = cs.Planner(
        cs.CrowdModel(), replace(timed, columns=timed.columns | {"batch": np.ones(30)})
    )
    planner.record(table[30:])
    planner.current.save(tmp_path / "fit.nc")
    votes = cs.load(tmp_path / "fit.nc").votes
    np.testing.assert_array_equal(votes.seconds, np.append(np.arange(30), np.full(30, np.nan)))
    assert votes.to_frame()["batch"].sum() == 30
