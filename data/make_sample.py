"""Write the demo's simulated votes: python data/make_sample.py"""

from pathlib import Path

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
