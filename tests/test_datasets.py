import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest
from helpers import majority_accuracy

import crowdstan as cs
from crowdstan import datasets
from crowdstan._support import downloads

FOLDER = "truth-inference/SpectralMethodsMeetEM/dog"
FILES = {
    "label.csv": b"item,worker,label\n0,0,1\n0,0,1\n1,0,0\n",
    "truth.csv": b"item,truth\n0,1\n",
}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that a loopback server offers in place of the pinned commit."""
    folder = tmp_path / "site" / downloads._SOURCES["truth-inference"] / FOLDER.partition("/")[2]
    folder.mkdir(parents=True)
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sums = {
            f"{FOLDER}/{n}": hashlib.sha256(content).hexdigest() for n, content in FILES.items()
        }
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(downloads, "checksums", lambda: sums)
        monkeypatch.setenv("CROWDSTAN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("CROWDSTAN_DATA", "CROWDSTAN_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        yield folder
        server.shutdown()


def test_a_download_is_cached(served):
    assert len(datasets.truth_inference("dog").votes) == 2
    (served / "label.csv").unlink()
    assert len(datasets.truth_inference("dog").votes) == 2


def test_a_wrong_checksum_is_refused_and_not_kept(served, tmp_path):
    (served / "label.csv").write_text("item,worker,label\n")
    with pytest.raises(cs.CrowdstanError, match="SHA-256"):
        datasets.truth_inference("dog")
    assert not list(tmp_path.glob("cache/**/*.csv"))


def test_a_failed_or_forbidden_download_says_what_to_do(served, monkeypatch):
    with pytest.raises(cs.CrowdstanError, match=r"404.*CROWDSTAN_DATA"):
        (served / "label.csv").unlink()
        datasets.truth_inference("dog")
    monkeypatch.setenv("CROWDSTAN_OFFLINE", "1")
    with pytest.raises(cs.CrowdstanError, match="CROWDSTAN_OFFLINE"):
        datasets.truth_inference("dog")


def test_the_checksums_are_those_of_the_public_files(real):
    for name, checksum in downloads.checksums().items():
        assert hashlib.sha256(downloads.fetch(name).read_bytes()).hexdigest() == checksum


@pytest.mark.parametrize(
    ("name", "sizes"), [("catalina", (41, 317, 8, 18, 9347)), ("animals", (39, 320, 12, 23, 12817))]
)
def test_the_papers_sets(real, name, sizes):
    kept, every = getattr(real, name)(), getattr(real, name)(min_completion=0)
    labelers = kept.votes["labeler"].nunique(), every.votes["labeler"].nunique()
    assert (len(kept.gold), len(kept.truth), *labelers, len(every.votes)) == sizes
    assert set(kept.truth) == set(kept.votes["question"]) == set(kept.full_votes["label"])


def test_simulated_votes_follow_their_parameters():
    crowd = cs.simulate.paper_crowd(6000, 2, 4, gold=0, kind="both", seed=1)
    votes = crowd.votes.assign(true=crowd.truth[crowd.votes["item"]].to_numpy())
    yes_no, full = votes.dropna(subset="question"), votes.dropna(subset="label")
    theta = yes_no.groupby(["labeler", "true", "question"])["answer"].mean()
    np.testing.assert_allclose(theta.to_numpy(float), crowd.parameters["theta"].ravel(), atol=0.06)
    shares = (
        full.groupby(["labeler", "true"])["label"].value_counts(normalize=True).unstack().fillna(0)
    )
    np.testing.assert_allclose(
        shares.to_numpy(float), crowd.parameters["confusion"].reshape(8, 4), atol=0.05
    )
    assert not yes_no.duplicated(["item", "labeler", "question"]).any()
    assert set(yes_no.groupby(["item", "labeler"]).size()) == {1, 2, 3, 4}


@pytest.mark.parametrize(
    ("name", "votes", "truths", "majority"),
    [
        ("cebab_aspects", 6048, 965, 0.908),
        ("cebab_stars", 4266, 695, 0.673),
        ("framing", 15312, 2548, 0.761),
        ("summeval_relevance", 9600, 1600, 0.290),
        ("judgebench", 2073, 350, 0.650),
        ("llmjudge", 145956, 4423, 0.524),
        ("movie_reviews", 7440, 1500, 0.351),
        ("youtube", 3538, 1843, 0.852),
        ("music", 2945, 1000, 0.704),
    ],
)
def test_further_sets_give_their_known_majority(real, name, votes, truths, majority):
    data = real.judges(name) if name in real.JUDGES else getattr(real, name)()
    assert (len(data.votes), len(data.truth)) == (votes, truths)
    assert majority_accuracy(data.votes, data.truth) == pytest.approx(majority, abs=6e-4)


def test_affect_gives_the_known_error_of_the_mean(real):
    data = real.affect()
    error = data.votes.groupby("item")["label"].mean() - data.truth
    assert np.sqrt((error**2).mean()) == pytest.approx(17.8, abs=0.05)
    assert data.features.nunique().tolist() == [100, 7]


@pytest.mark.parametrize(
    ("name", "labelers", "midpoint", "by_mean"),
    [("knowledge", 459, 0.5, 0.748), ("llmbar_scores", 7, 0, 0.835)],
)
def test_sets_of_scores_give_the_known_accuracy_of_their_mean(
    real, name, labelers, midpoint, by_mean
):
    data = getattr(real, name)()
    second = data.votes.groupby("item")["score"].mean()[data.truth.index] > midpoint
    assert data.votes["labeler"].nunique() == labelers
    assert (second == (data.truth == data.truth.max())).mean() == pytest.approx(by_mean, abs=0.005)
