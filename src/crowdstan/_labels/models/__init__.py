"""The public label models, each a composition of parts."""

from crowdstan._labels.models.crowd import CrowdModel
from crowdstan._labels.models.latent_class import LatentClassModel
from crowdstan._labels.models.paper import DawidSkeneModel, YesNoModel

__all__ = ["CrowdModel", "DawidSkeneModel", "LatentClassModel", "YesNoModel"]
