"""Write the simulated votes of the demo and the tutorials: python data/make_sample.py"""

from pathlib import Path

import numpy as np
import pandas as pd

import crowdstan as cs

CLASSES = dict(enumerate(["amphibian", "bird", "mammal", "reptile"]))
ITEM, LABELER = "photo-{:03}".format, "labeler-{}".format

crowd = cs.simulate.crowd(
    200, 8, 4, gold=40, kind="yes-no", labelers_per_item=6, look_alikes=True, seed=0
)
folder = Path(__file__).parent
crowd.votes.assign(
    item=crowd.votes["item"].map(ITEM),
    labeler=crowd.votes["labeler"].map(LABELER),
    question=crowd.votes["question"].map(CLASSES),
    answer=crowd.votes["answer"].map({True: "yes", False: "no"}),
).to_csv(folder / "votes.csv", index=False)
for name in ("gold", "truth"):
    getattr(crowd, name).map(CLASSES).rename(index=ITEM).to_csv(folder / f"{name}.csv")

for name in ("paid", "judges", "pairs"):
    (folder / name).mkdir(exist_ok=True)

job = cs.simulate.crowd(2000, 40, 3, labelers_per_item=3, seed=4)
job.votes.assign(
    label=job.votes["label"].map(CLASSES), labeler=job.votes["labeler"].map("w{}".format)
).to_csv(folder / "paid/votes.csv", index=False)
job.truth.map(CLASSES).to_csv(folder / "paid/truth.csv")

rng = np.random.default_rng(1)
passed = rng.random(1000) < 0.6
lenient = passed | (rng.random(1000) < 0.6)  # One model passes most failures, under each prompt.
views = {f"prompt-{n}": (lenient, 0.03) for n in (1, 2, 3)}
views |= {"large-judge": (passed, 0.1), "small-judge": (passed, 0.25), "reviewer": (passed, 0.12)}
grades = pd.DataFrame(
    {name: seen ^ (rng.random(1000) < error) for name, (seen, error) in views.items()}
)
WORDS = {True: "pass", False: "fail"}
grades.map(WORDS.get).rename_axis("item").to_csv(folder / "judges/votes.csv")
pd.Series(passed, name="label").map(WORDS).rename_axis("item").to_csv(folder / "judges/truth.csv")

study = cs.simulate.pairs(items=2000, systems=8, gold=300, bias=0.3, seed=3)
names = {side: study.votes[side].map("system-{}".format) for side in ("left", "right")}
names["labeler"] = study.votes["labeler"].map("judge-{}".format)
study.votes.assign(**names).to_csv(folder / "pairs/votes.csv", index=False)
study.gold.map(lambda winner: winner if isinstance(winner, str) else f"system-{winner}").to_csv(
    folder / "pairs/gold.csv"
)
