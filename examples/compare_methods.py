"""What each approximation costs beside NUTS, on a simulated crowd. Writes methods.png."""

import crowdstan as cs

crowd = cs.simulate.crowd(300, 8, 4, gold=40, kind="yes-no", seed=1)
table = cs.compare_methods(cs.YesNoModel(), crowd.votes, crowd.gold, truth=crowd.truth, seed=1)
print(table.round(3).to_string())
cs.plots.methods(table).savefig("methods.png")
