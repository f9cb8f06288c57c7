"""A fit's state as the contents of a saved file, and back."""

from dataclasses import replace

import numpy as np

from crowdstan._labels.annotation.generated import LOG_JOINT, Generated
from crowdstan._labels.annotation.likelihood import likelihood_of
from crowdstan._labels.annotation.parts.look_alikes import LookAlikes
from crowdstan._labels.annotation.posterior import DrawsPosterior, MeanFieldPosterior, Posterior
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.dependence.adjustments import Adjustments
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.recalibration.annotation_fit import AnnotationFit
from crowdstan._labels.recalibration.recalibrator import recalibration_of
from crowdstan._labels.saving import stored
from crowdstan._labels.tables import workflow
from crowdstan._storage.netcdf import Contents

_MOST_SAVED_VALUES = 500_000  # Of draws that the saved factors can make again.


def contents_of_state(state: FitState) -> Contents:
    contents = Contents("fit", {"family": state.spec.family})
    posterior = state.posterior
    if isinstance(posterior, MeanFieldPosterior):
        stored.put_factors(contents, posterior.factors)
        contents.metadata |= {"at_mean": posterior.at_mean, "draws": posterior.n_draws}
        draws = posterior.draw(posterior.affordable_draws(_MOST_SAVED_VALUES))
    else:
        draws = {  # Stan's own files hold no more digits than this does.
            name: x.astype(np.float32) if x.size > 10 * _MOST_SAVED_VALUES else x
            for name, x in posterior.draws.items()
        }
    contents.datasets["posterior"] = workflow.labelled(state, draws)
    contents.arrays |= state.likelihood.saved()
    if LOG_JOINT in draws:
        contents.arrays[LOG_JOINT] = draws[LOG_JOINT]
    stored.put_run(contents, state.run)
    stored.put_problem(contents, state.problem)
    stored.put_encoder(contents, state.encoder)
    contents.arrays["probabilities"] = state.probabilities
    contents.arrays |= state.recalibration.saved(state.adjustments)
    contents.arrays |= {f"{k.variable}_newcomer": cells for k, cells in state.newcomer.items()}
    return contents


def restore_state(contents: Contents, spec: LabelSpec) -> FitState:
    run = stored.get_run(contents)
    problem = stored.get_problem(contents, spec)
    spec = spec.for_problem(problem)
    draws = contents.variables("posterior")
    saved = contents.metadata
    arrays = contents.arrays
    draws = {name: values.astype(float, copy=False) for name, values in draws.items()}
    adjustments = Adjustments.restore(problem, arrays)
    adjusted = adjustments.apply(recalibration_of(spec).annotated(problem))
    if "look_alike" in draws and not isinstance(spec.items, LookAlikes):
        spec = replace(spec, items=LookAlikes())  # Before format 5, a robust fit had this layer.
    likelihood = likelihood_of(spec)
    if LOG_JOINT in arrays:
        likelihood = Generated(arrays["log_joint_rows"])
        draws[LOG_JOINT] = arrays[LOG_JOINT]
    posterior: Posterior = DrawsPosterior(spec, draws, likelihood)
    if "at_mean" in saved:
        factors = spec.restore(adjusted.fitted, arrays)
        posterior = MeanFieldPosterior(
            factors, saved["at_mean"], run.seed, saved["draws"], likelihood
        )
        if draws["pi"].shape[1] == saved["draws"]:
            posterior = replace(posterior, saved_draws=draws)
    newcomer = {k: arrays[name] for k in spec.kinds if (name := f"{k.variable}_newcomer") in arrays}
    annotation = AnnotationFit(spec, problem, adjustments, adjusted, posterior, newcomer, None)
    recalibration = recalibration_of(spec).restore(annotation, arrays)
    return FitState.of(
        annotation, run, arrays["probabilities"], recalibration, stored.get_encoder(contents)
    )
