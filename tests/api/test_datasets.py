import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest

import crowdstan as cs
from crowdstan import datasets

FOLDER = "truth-inference/SpectralMethodsMeetEM/dog"
FILES = {
    "label.csv": b"item,worker,label\n0,0,1\n0,0,1\n1,0,0\n",
    "truth.csv": b"item,truth\n0,1\n",
}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that a loopback server offers in place of the pinned commit."""
    folder = tmp_path / "site" / datasets._SOURCES["truth-inference"] / FOLDER.partition("/")[2]
    folder.mkdir(parents=True)
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sums = {
            f"{FOLDER}/{n}": hashlib.sha256(content).hexdigest() for n, content in FILES.items()
        }
        monkeypatch.setattr(datasets, "_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(datasets, "_checksums", lambda: sums)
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
    for name, checksum in real._checksums().items():
        assert hashlib.sha256(real._fetch(name).read_bytes()).hexdigest() == checksum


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
