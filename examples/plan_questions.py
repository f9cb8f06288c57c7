"""Chosen questions against random ones, on Catalina's recorded votes. Writes planning.png."""

import crowdstan as cs

data = cs.datasets.catalina()
budget = 10 * len(data.truth)
curves = [
    cs.replay(
        cs.CrowdModel(), data.votes, data.gold, truth=data.truth, policy=policy, budget=budget
    )
    for policy in ("planner", "random")
]
for curve in curves:
    print(curve[["strategy", "questions_per_item", "accuracy"]][::16].round(3).to_string())
figure = cs.plots.accuracy_by_cost(curves, x="questions_per_item")
figure.suptitle("Catalina: real yes/no answers, replayed")
figure.savefig("planning.png")
