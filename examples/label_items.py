"""From simulated votes to labels, a report and ArviZ. Writes report.html."""

import arviz as az

import crowdstan as cs

crowd = cs.simulate.crowd(200, 8, 3, gold=30, look_alikes=True, seed=1)
fit = cs.CrowdModel().fit(crowd.votes, audit=crowd.gold, seed=1)
print(fit, fit.labels.tail(), fit.labelers.round(2), fit.evaluate(crowd.truth), sep="\n\n")
print(az.summary(fit.to_arviz(), var_names=["pi"]))
fit.report("report.html", overwrite=True)
