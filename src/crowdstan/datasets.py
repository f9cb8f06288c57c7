"""Public crowd votes with ground truth.

Files are read from the folder that ``CROWDSTAN_DATA`` names, or else downloaded once from a
pinned commit into the cache and checked by SHA-256.

Catalina and Animals were labelled by the volunteers of Saldias, Protopapas and Pichara
(arXiv:1901.00397; Apache-2.0). The ten sets of :func:`truth_inference` were labelled by the crowds
of public studies and collected by Yuan Li (``yuan-li/truth-inference-at-scale``; MIT). Each other
function credits its own source. Most of those state no licence, so they are only downloaded.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._support.downloads import fetch, fetch_folder
from crowdstan._support.errors import CrowdstanError, InputError, check_choice
from crowdstan._support.types import Series

__all__ = [
    "JUDGES",
    "TRUTH_INFERENCE",
    "Dataset",
    "affect",
    "animals",
    "arena",
    "catalina",
    "judges",
    "knowledge",
    "llmbar_scores",
    "llmbar_verdicts",
    "llmfao",
    "movie_reviews",
    "music",
    "readability",
    "summeval",
    "truth_inference",
    "youtube",
]

_COLLECTIONS = {
    **dict.fromkeys(["bluebird", "dog", "rte", "web"], "SpectralMethodsMeetEM"),
    **dict.fromkeys(["CF", "MS", "SP", "ZenCrowd_in"], "active-crowd-toolkit"),
    **dict.fromkeys(["d_jn-product", "s5_AdultContent"], "crowd_truth_inference"),
}
TRUTH_INFERENCE = tuple(_COLLECTIONS)
JUDGES = ("cebab_aspects", "cebab_stars", "framing", "summeval_relevance", "judgebench", "llmjudge")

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
    votes = pd.read_csv(fetch(f"{folder}/label.csv")).drop_duplicates(ignore_index=True)
    truth = pd.read_csv(fetch(f"{folder}/truth.csv")).set_index("item")["truth"].rename("label")
    return Dataset(votes.rename(columns={"worker": "labeler"}), truth.iloc[:0], truth)


def judges(name: str) -> Dataset:
    """One of the sets in :data:`JUDGES`, whose votes are by language models.

    The first four are from ``nitaytech/AltTest``, and their truth is the majority or the median
    of the source studies' crowds and experts. ``judgebench`` is from ``ScalerLab/JudgeBench``.
    ``llmjudge`` is from ``llm4eval/LLMJudge-benchmark``, with the truth of TREC's assessors.
    """
    check_choice("data set", name, JUDGES)
    readers = {"judgebench": _judgebench, "llmjudge": _llmjudge}
    return readers[name]() if name in readers else _alt_test(name)


def llmbar_verdicts() -> Dataset:
    """Which of two outputs, 1 or 2, follows its instruction, for 419 pairs.

    Six language models judged each pair in both orders, so each votes twice. The votes and the
    truth are by the authors of LLMBar (``princeton-nlp/LLMBar``; MIT).
    """
    rows = []
    truth = {}
    for item, judge, _, pair in _llmbar("Vanilla"):
        truth[item] = int(pair["label"])
        for order in ("swap = False", "swap = True"):
            winner = pair["results"][-1][order]["winner"]
            if winner in ("1", "2"):
                rows.append((item, judge, int(winner)))
    votes = pd.DataFrame(rows, columns=["item", "labeler", "label"])
    return _without_gold(votes, pd.Series(truth))


def llmbar_scores() -> Dataset:
    """The pairs of :func:`llmbar_verdicts`, with scores from -10 to 10 that favour output 2.

    Two language models, in seven runs, rated each output alone. A score is the difference.
    """
    rows = []
    truth = {}
    for item, judge, prompt, pair in _llmbar("Rating"):
        truth[item] = int(pair["label"])
        first, second = (pair["results"][-1][f"score_{n}"][0] for n in (1, 2))
        rows.append((item, f"{judge} {prompt}", first, second))
    votes = pd.DataFrame(rows, columns=["item", "labeler", "first", "second"])
    first, second = (pd.to_numeric(votes.pop(n), errors="coerce") for n in ("first", "second"))
    return _with_scores(votes.assign(score=second - first), pd.Series(truth))


def knowledge() -> Dataset:
    """The probabilities that 459 people gave to 500 statements, which are true (1) or not (0).

    They are by the MTurk workers of Martinie et al. (2020), from the R package metaggR (GPL-2).
    Reading them needs ``pip install rdata``.
    """
    try:
        import rdata
    except ImportError:
        raise CrowdstanError("This data set is in R's format: pip install rdata.") from None
    rows = []
    truth = {}
    for level in range(1, 6):
        names = (f"{variable}_GK_{level}" for variable in ("E", "ID", "THETA"))
        parts = [rdata.read_rda(fetch(f"metaggR/data/{name}.RData"))[name] for name in names]
        for number, (scores, people, true) in enumerate(zip(*parts, strict=True)):
            item = f"{level}-{number}"
            truth[item] = int(np.squeeze(true))
            rows += [(item, int(who), p) for who, p in zip(people, scores, strict=True)]
    return _with_scores(pd.DataFrame(rows, columns=["item", "labeler", "score"]), pd.Series(truth))


def movie_reviews() -> Dataset:
    """Ratings from 0 to 10, by the MTurk workers of Rodrigues et al. (``fmpr/MA-sLDAr``)."""
    answers, truth = (
        np.loadtxt(fetch(f"MA-sLDAr/MovieReviews/{file}.txt"))
        for file in ("answers", "labels_train_amt")
    )
    item, labeler = np.nonzero(answers != 999999999)
    label = (10 * answers[item, labeler]).round().clip(0, 10).astype(int)
    votes = pd.DataFrame({"item": item, "labeler": labeler, "label": label})
    return _without_gold(votes, pd.Series(np.floor(10 * truth + 0.5 + 1e-9).clip(0, 10)))


def youtube() -> Dataset:
    """Comments, marked as spam (1) or not (0) by ten rules that each fire for one class.

    The rules are from the WRENCH benchmark (``JerrryNie/DyGen``). ``features`` holds the text.
    """
    comments = {
        f"{path.stem}-{number}": comment
        for path in fetch_folder("DyGen/")
        for number, comment in json.loads(path.read_bytes()).items()
    }
    fired = pd.DataFrame({item: comment["weak_labels"] for item, comment in comments.items()})
    votes = _long({f"rule-{rule}": fired.loc[rule].to_dict() for rule in fired.index})
    truth = pd.Series({item: comment["label"] for item, comment in comments.items()})
    text = pd.Series({item: comment["data"]["text"] for item, comment in comments.items()})
    features = text.rename_axis("item").to_frame("text")
    return _without_gold(votes[votes["label"] >= 0], truth, features=features)


def music() -> Dataset:
    """The genres of 1,000 songs with 124 features, of which 300 songs have no votes.

    The votes are by the MTurk workers of Rodrigues et al.
    (``shahanaibrahimosu/end-to-end-crowdsourcing``). A song's id names its genre.
    """
    voted, votes, unvoted = (
        pd.read_csv(fetch(f"end-to-end-crowdsourcing/data/Music/music_genre_{file}.csv")).rename(
            columns={"id": "item", "annotator": "labeler", "class": "label"}
        )
        for file in ("gold", "mturk", "test")
    )
    songs = pd.concat([voted, unvoted]).set_index("item")
    truth = songs["label"]
    features = songs.drop(columns="label")
    return Dataset(votes[["item", "labeler", "label"]], truth.iloc[:0], truth, features=features)


def affect() -> Dataset:
    """Scores for 100 headlines: from 0 to 100 for six emotions, and from -100 to 100 for valence.

    An item is a headline with one of those, and ``features`` holds its ``headline`` and
    ``emotion``, where 6 is valence. The votes are by the MTurk workers of Snow et al.
    (``zhydhkcws/crowd_truth_infer``).
    """
    folder = "crowd_truth_infer/datasets/f201_Emotion_FULL"
    votes = pd.read_csv(fetch(f"{folder}/answer.csv"), header=0, names=["item", "labeler", "label"])
    scores = pd.read_csv(fetch(f"{folder}/truth.csv"), header=0, names=["item", "label"])
    truth = scores.set_index("item")["label"].sort_index()
    emotion, headline = np.divmod(truth.index.to_numpy() - 1, 100)
    pairs = pd.DataFrame({"headline": headline, "emotion": emotion}, truth.index)
    return Dataset(votes, truth.iloc[:0], truth, features=pairs)


def arena() -> Dataset:
    """26,919 comparisons of 20 chat models, each judged by three language models.

    ``truth`` is the vote of the Chatbot Arena user who made the comparison: ``"left"``,
    ``"right"`` or ``"tie"``. Both are from Chatzi et al. (2024)
    (``Networks-Learning/prediction-powered-ranking``; MIT).
    """
    names = {"num": "item", "model_a": "left", "model_b": "right"}
    words = {"model_a": "left", "model_b": "right", "tie (bothbad)": "tie"}
    tables = {
        path.stem: pd.read_json(path, lines=True).rename(columns=names).replace({"winner": words})
        for path in fetch_folder("prediction-powered-ranking/")
    }
    truth = tables.pop("human").set_index("item")["winner"]
    return Dataset(_pairwise(tables), truth.iloc[:0], truth)


def llmfao(*, judges: bool = False) -> Dataset:
    """8,931 votes by 124 people on 2,139 comparisons of 59 language models. There is no truth.

    With ``judges``, the votes are instead those of GPT-3.5 and GPT-4 on the same comparisons. They
    are from Dmitry Ustalov's study and its crowd (``dustalov/llmfao``; CC BY 4.0). ``features`` has
    each item's ``category``, and ``log_length``, which is the left answer's less the right's.
    """
    files = {"gpt3": "gpt3-crowd", "gpt4": "gpt4-crowd"} if judges else {"crowd": "crowd"}
    names = {"id": "item", "worker": "labeler"}
    tables = {
        who: pd.read_csv(fetch(f"llmfao/{file}-comparisons.csv")).rename(columns=names)
        for who, file in files.items()
    }
    nothing = pd.Series(name="winner", dtype=object).rename_axis("item")
    prompts, answers = (
        pd.read_json(fetch(f"llmfao/{n}.jsonl"), lines=True) for n in ("prompts", "results")
    )
    length = answers.set_index(["prompt", "model"])["result"].str.len() + 1
    items = pd.concat(tables).drop_duplicates("item").set_index("item")
    left, right = (
        length[list(zip(items["prompt"], items[side], strict=True))]
        for side in ("model_x", "model_y")
    )
    features = items["prompt"].map(prompts.set_index("id")["type"]).to_frame("category")
    features["log_length"] = np.log(left.to_numpy(float) / right.to_numpy(float))
    return Dataset(_pairwise(tables), nothing, nothing, features=features)


def readability() -> Dataset:
    """Which of two texts is the harder to read, as ``labeler, winner, loser``.

    ``truth`` is each text's level. The votes are by the crowd workers of Chen et al. (2013)
    (``Yuangang-Pan/Robust-Ranking-Aggregation--CoarsenRank``).
    """
    folder = "Robust-Ranking-Aggregation--CoarsenRank/Read_level/read_data"
    pairs = np.loadtxt(fetch(f"{folder}/all_pair.txt"), dtype=int)
    text, level = np.loadtxt(fetch(f"{folder}/doc_info.txt"), dtype=int).T
    truth = pd.Series(level, pd.Index(text, name="system"), name="level")
    votes = pd.DataFrame(pairs, columns=["labeler", "winner", "loser"])
    return Dataset(votes, truth.iloc[:0], truth)


def summeval(aspect: str = "relevance") -> Dataset:
    """Six language models' ratings of 16 systems' summaries of 100 articles, from 1 to 5.

    ``aspect`` is ``"coherence"``, ``"consistency"``, ``"fluency"`` or ``"relevance"``. ``truth``
    is the median of SummEval's experts, and ``features`` holds each summary's ``system``
    (``nitaytech/AltTest``).
    """
    check_choice("aspect", aspect, ("coherence", "consistency", "fluency", "relevance"))
    data = _alt_test(f"summeval_{aspect}")
    items = data.truth.index
    return replace(data, features=pd.DataFrame({"system": items.str.split("__").str[1]}, items))


def _pairwise(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A table without labelers is by the one whom it is listed under."""
    named = (table.assign(labeler=table.get("labeler", who)) for who, table in tables.items())
    return pd.concat(named, ignore_index=True)[["item", "labeler", "left", "right", "winner"]]


def _paper_data(name: str, min_completion: float) -> Dataset:
    if not 0 <= min_completion <= 1:
        raise InputError(f"min_completion must lie between 0 and 1, not {min_completion!r}.")
    objects, users, yes_no, full = (
        pd.read_csv(fetch(f"yes-no-crowdsourcing/{name}/{file}.csv"))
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


def _without_gold(votes: pd.DataFrame, truth: Series, **more: pd.DataFrame) -> Dataset:
    """The truth is kept for items with votes, where it is a class that some vote names."""
    truth = truth[truth.index.isin(votes["item"]) & truth.isin(votes["label"])]
    truth = truth.astype(votes["label"].dtype).rename("label").rename_axis("item")
    return Dataset(votes.reset_index(drop=True), truth.iloc[:0], truth, **more)


def _with_scores(votes: pd.DataFrame, truth: Series) -> Dataset:
    truth = truth.rename("label").rename_axis("item")
    return Dataset(votes.dropna(ignore_index=True), truth.iloc[:0], truth)


def _llmbar(prompts: str) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """The item, the judge, its prompt and its record, in the runs whose prompt starts so."""
    for path in fetch_folder("LLMBar/", f"/{prompts}"):
        subset, _, judge, prompt = path.parts[-5:-1]
        for number, pair in enumerate(json.loads(path.read_bytes())):
            yield f"{subset}-{number}", judge, prompt, pair


def _long(by_labeler: dict[str, dict[str, Any]]) -> pd.DataFrame:
    rows = [(i, name, label) for name, labels in by_labeler.items() for i, label in labels.items()]
    return pd.DataFrame(rows, columns=["item", "labeler", "label"])


def _alt_test(name: str) -> Dataset:
    study, _, aspect = name.partition("_") if name.startswith("summeval") else (name, "", "")
    votes, people = (
        _long(json.loads(fetch(f"AltTest/data/{study}/{who}_annotations.json").read_bytes()))
        for who in ("llm", "human")
    )
    if study in ("cebab_stars", "summeval"):
        truth = people.groupby("item")["label"].median()
    else:
        shares = people.groupby("item")["label"].value_counts(normalize=True)
        truth = shares[shares > 0.5].reset_index().set_index("item")["label"]
    return _without_gold(votes[votes["item"].str.endswith(aspect)], truth)


def _judgebench() -> Dataset:
    votes = {}
    truth = dict[str, str]()
    for path in fetch_folder("JudgeBench/"):
        pairs = list(map(json.loads, path.read_bytes().splitlines()))
        truth |= {pair["pair_id"]: pair["label"] for pair in pairs}
        decisions = {
            pair["pair_id"]: (pair["judgments"][0] or {}).get("decision") for pair in pairs
        }
        votes[path.stem.rpartition("=")[2]] = decisions
    table = _long(votes)
    return _without_gold(table[table["label"].isin(["A>B", "B>A"])], pd.Series(truth))


def _llmjudge() -> Dataset:
    def grades(path: Path) -> dict[str, int]:
        rows = map(str.split, path.read_text().splitlines())
        return {f"{query}-{passage}": int(grade) for query, _, passage, grade in rows}

    votes = _long({path.stem: grades(path) for path in fetch_folder("LLMJudge-benchmark/")})
    truth = grades(fetch("LLMJudge/data/llmjudge_test_qrel_idx.txt"))
    return _without_gold(votes[votes["label"].between(0, 3)], pd.Series(truth))
