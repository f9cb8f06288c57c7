"""Public crowd votes with ground truth.

Files are read from the folder that ``CROWDSTAN_DATA`` names, or else downloaded once from a
pinned commit into the cache and checked by SHA-256.

Catalina and Animals were labelled by the volunteers of Saldias, Protopapas and Pichara
(arXiv:1901.00397; Apache-2.0). The other sets were labelled by the crowds of public studies
and collected by Yuan Li (``yuan-li/truth-inference-at-scale``; MIT).
"""

import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import pandas as pd

from crowdstan._errors import CrowdstanError, InputError, check_choice
from crowdstan._locations import announce, as_path, cache_dir, downloads_allowed
from crowdstan._types import Series

__all__ = ["TRUTH_INFERENCE", "Dataset", "animals", "catalina", "truth_inference"]

_HOST = "https://raw.githubusercontent.com"
_SOURCES = {
    "yes-no-crowdsourcing": (
        "bcsaldias/yes-no-crowdsourcing/176c4d67f5b2b0ec2f355703ec792b8894433663"
    ),
    "truth-inference": (
        "yuan-li/truth-inference-at-scale/621789b2d57324d3559dc973b2613d2296d73f55/data"
    ),
}
_COLLECTIONS = {
    **dict.fromkeys(["bluebird", "dog", "rte", "web"], "SpectralMethodsMeetEM"),
    **dict.fromkeys(["CF", "MS", "SP", "ZenCrowd_in"], "active-crowd-toolkit"),
    **dict.fromkeys(["d_jn-product", "s5_AdultContent"], "crowd_truth_inference"),
}
TRUTH_INFERENCE = tuple(_COLLECTIONS)

# The animals' truth is in Spanish, and their votes in English but for one class.
_ENGLISH = {"Mamífero": "Mammal", "Ave": "Bird", "Anfibio": "Amphibian", "Reptil": "Reptile"}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Votes with the truth behind them.

    Attributes
    ----------
    votes : pandas.DataFrame
        Ready for ``model.fit``.
    gold : pandas.Series
        The labels that a model may see.
    truth : pandas.Series
        The class of the other items, for scoring.
    full_votes : pandas.DataFrame or None
        Full votes on the gold items and some others, where ``votes`` are yes/no.
    features : pandas.DataFrame or None
    """

    votes: pd.DataFrame
    gold: Series
    truth: Series
    full_votes: pd.DataFrame | None = None
    features: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}: {len(self.votes):,} votes, {len(self.gold):,} gold items, "
            f"{len(self.truth):,} others with known truth"
        )


def catalina(*, min_completion: float = 0.7) -> Dataset:
    """Light curves of 358 variable stars in four classes, with three features.

    ``min_completion`` keeps the labelers who answered that share of their questions. The
    paper's 0.7 keeps 8, and 0 keeps all 18. ``seconds`` is the recorded answer time, which
    holds negative values and pauses of days.
    """
    return _paper_data("catalina", min_completion)


def animals(*, min_completion: float = 0.7) -> Dataset:
    """Pictures of 359 animals in four classes. See :func:`catalina`; 0.7 keeps 12 of 23."""
    return _paper_data("animals", min_completion)


def truth_inference(name: str) -> Dataset:
    """One of the sets of full votes in :data:`TRUTH_INFERENCE`, without exact repeats or gold."""
    check_choice("data set", name, TRUTH_INFERENCE)
    folder = f"truth-inference/{_COLLECTIONS[name]}/{name}"
    votes = pd.read_csv(_fetch(f"{folder}/label.csv")).drop_duplicates(ignore_index=True)
    truth = pd.read_csv(_fetch(f"{folder}/truth.csv")).set_index("item")["truth"].rename("label")
    return Dataset(votes.rename(columns={"worker": "labeler"}), truth.iloc[:0], truth)


def _paper_data(name: str, min_completion: float) -> Dataset:
    if not 0 <= min_completion <= 1:
        raise InputError(f"min_completion must lie between 0 and 1, not {min_completion!r}.")
    objects, users, yes_no, full = (
        pd.read_csv(_fetch(f"yes-no-crowdsourcing/{name}/{file}.csv"))
        for file in ("objects", "users", "votes_yn", "votes_abcd")
    )
    completion = yes_no["expert_id"].value_counts() / users.set_index("id")["initial_yn_questions"]
    kept = completion.index[completion >= min_completion]

    def tidy(votes: pd.DataFrame, **columns: str) -> pd.DataFrame:
        votes = votes[votes["expert_id"].isin(kept)].reset_index(drop=True)
        columns = {"item": "object_id", "labeler": "expert_id"} | columns
        table = pd.DataFrame({new: votes[old].replace(_ENGLISH) for new, old in columns.items()})
        return table.assign(seconds=votes["milliseconds"] / 1000)

    objects = objects.set_index(objects.columns[0]).rename_axis("item").sort_index()
    truth = objects["Var_Type"].replace(_ENGLISH).rename("label")
    return Dataset(
        tidy(yes_no, question="question", answer="value"),
        truth[objects["_training"]],
        truth[~objects["_training"]],
        tidy(full, label="value"),
        objects[["V", "Period", "Amplitude"]] if name == "catalina" else None,
    )


def _fetch(relative: str) -> Path:
    if folder := os.environ.get("CROWDSTAN_DATA"):
        path = as_path(folder) / relative
        if not path.is_file():
            raise CrowdstanError(f"{path} is missing. Correct CROWDSTAN_DATA, or unset it.")
        return path
    import pooch

    source, _, rest = relative.partition("/")
    url, path = f"{_HOST}/{_SOURCES[source]}/{rest}", cache_dir() / "data" / relative
    advice = f"Or save it as {relative} in a folder, and set CROWDSTAN_DATA to that folder."

    def download(*arguments: Any) -> None:
        if not downloads_allowed():
            raise CrowdstanError(f"CROWDSTAN_OFFLINE forbids downloading {url}. Unset it. {advice}")
        announce(f"downloading {url}")
        pooch.HTTPDownloader(timeout=60)(*arguments)

    store = pooch.Pooch(path.parent, "", {path.name: _checksums()[relative]}, {path.name: url})
    try:
        return Path(store.fetch(path.name, downloader=download))
    except OSError as error:
        raise CrowdstanError(f"Can't download {url}: {error}. Try again. {advice}") from error
    except ValueError as error:
        raise CrowdstanError(f"{url} came with the wrong SHA-256. Try again. {advice}") from error


def _checksums() -> dict[str, str]:
    lines = resources.files("crowdstan").joinpath("datasets.sha256").read_text().splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}
