"""The 37 real sets that the recalibration's prior is learned from, and judged on.

Nineteen come from ``crowdstan.datasets``. The others are read from the folder that
``CROWDSTAN_DATA`` names, which holds a clone of each repository under its own name.

| Folder | GitHub repository and commit | Labelled by |
|---|---|---|
| CrowdLabelwithTextContent | garfieldpigljy/…, 6716cff | Crowd workers (Li et al., 2017) |
| Label-Aggregation | JunjieChiang/…, d153fa4 | MTurk workers (CEKA; Rodrigues et al.) |
| LLMs_for_CSS | SALT-NLP/…, 55183a6 | Language models (Ziems et al.) |
| DyGen | JerrryNie/…, 41902c3 | Rules from the WRENCH benchmark |

Seven more are read from its folder ``studies``, as ``NAME.csv`` (item, labeler, label) and
``NAME_truth.csv`` (item, label). medical_queries has a column of counts for each class.

| Set | GitHub repository | Labelled by |
|---|---|---|
| chlamydia | trobinj/trtools | Five assays (Hadgu and Qu, 1998) |
| frogs_gbf, frogs_smf | mdlee/citizenFrogs | Citizen scientists (Thorpe et al., 2024) |
| polyps | cran/EMMIXSSL | Seven endoscopists |
| bullets | aluby/reporting-styles-forensics-2025 | Examiners (Hicklin et al., 2024) |
| faces | Flake22/perception-experiment | Participants (Lago et al., 2022) |
| medical_queries | dmg-illc/JUDGE-BENCH | A crowd (Abercrombie and Rieser, 2022) |
"""

import json
import os
import string
from functools import cache
from pathlib import Path

import pandas as pd
from common import public_sets

import crowdstan as cs

QUIZZES = ("chinese", "english", "itmanage", "medicine", "pokemon", "science")
RULES = ("trec", "semeval", "chemprot")
# Each task's classes, in the order of the letters that stand for them.
CSS = {
    "semeval_stance": "against favor none",
    "ibc": "liberal conservative neutral",
    "discourse": "question answer agreement disagreement appreciation elaboration humor",
    "emotion": "a b c d e f",
    "mrf": "misinformation trustworthy",
    "flute": "idiom metaphor sarcasm simile",
    "reddit_humor": "true false",
}
STUDIES = ("chlamydia", "frogs_gbf", "frogs_smf", "polyps", "bullets", "faces", "medical_queries")
COLUMNS = ["item", "labeler", "label"]


@cache
def corpus():
    folder = Path(os.environ["CROWDSTAN_DATA"])
    sets = public_sets() | {"llmbar_verdicts": cs.datasets.llmbar_verdicts()}
    sets |= {f"quiz_{name}": _quiz(folder, name) for name in QUIZZES}
    sets |= {"leaves": _headless(folder, "leaves"), "reuters": _headless(folder, "ruters")}
    sets |= {name: _rules(folder, name) for name in RULES}
    return sets | {f"css_{name}": _css(folder, name) for name in CSS}


@cache
def studies():
    folder = Path(os.environ["CROWDSTAN_DATA"], "studies")
    return {name: _study(folder, name) for name in STUDIES}


def family(name):
    """Sets of one family share their labelers or their design, so they are left out together."""
    if name in (*RULES, "youtube"):
        return "rules"
    first = name.partition("_")[0]
    return first if first in ("quiz", "css", "cebab", "llmbar", "frogs") else name


def _study(folder, name):
    votes = pd.read_csv(folder / f"{name}.csv")
    counts = name == "medical_queries"
    votes = cs.read_votes(votes, format="counts").to_frame() if counts else votes
    votes = votes[COLUMNS]
    truth = pd.read_csv(folder / f"{name}_truth.csv", index_col="item")["label"]
    return cs.datasets.Dataset(votes, truth.iloc[:0], truth[truth.index.isin(votes["item"])])


def _quiz(folder, name):
    own = folder / "CrowdLabelwithTextContent/Datasets" / name.upper()
    answers = pd.read_csv(own / "answer.csv", index_col=0).rename_axis("item").reset_index()
    votes = answers.melt("item", var_name="labeler", value_name="label").dropna()
    return _dataset(votes, pd.read_csv(own / "truth.csv", index_col=0)["truth"])


def _headless(folder, name):
    own = folder / "Label-Aggregation/data" / name
    truth = pd.read_csv(own / "truth.csv", header=None, index_col=0)[1]
    return _dataset(pd.read_csv(own / "answer.csv", names=COLUMNS), truth)


def _rules(folder, name):
    rows = []
    truth = {}
    for path in sorted((folder / "DyGen/datasets" / name).glob("*.json")):
        for number, text in json.loads(path.read_bytes()).items():
            item = f"{path.stem}-{number}"
            truth[item] = text["label"]
            rows += [(item, rule, k) for rule, k in enumerate(text["weak_labels"]) if k >= 0]
    return _dataset(pd.DataFrame(rows, columns=COLUMNS), pd.Series(truth))


def _css(folder, name):
    classes = CSS[name].split()
    letters = "" if name == "reddit_humor" else string.ascii_lowercase
    meaning = dict(zip(letters, classes, strict=False)) | {word: word for word in classes}

    def understood(text):
        return meaning.get(text.lower().replace(".", "").replace("&", "").strip())

    rows = []
    truth = {}
    for path in sorted((folder / "LLMs_for_CSS/css_data" / name).iterdir()):
        for line in path.read_text().splitlines():
            if len(cells := line.split("\t")) == 3 and cells[0].isdigit():
                truth[int(cells[0])] = understood(cells[1])
                rows.append((int(cells[0]), path.name, understood(cells[2])))
    return _dataset(pd.DataFrame(rows, columns=COLUMNS).dropna(), pd.Series(truth))


def _dataset(votes, truth):
    """An item is scored where it has votes, and a truth that some vote names."""
    votes = votes.drop_duplicates(["item", "labeler"], ignore_index=True)
    truth = truth[~truth.index.duplicated()].rename("label").rename_axis("item")
    truth = truth[truth.index.isin(votes["item"]) & truth.isin(votes["label"])]
    return cs.datasets.Dataset(votes, truth.iloc[:0], truth)
