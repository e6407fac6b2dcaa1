"""Mixed-norm restricted Boltzmann machines and deep belief networks."""

import importlib
from types import ModuleType

from mnrbm.contrastive_divergence import FreshChains, PersistentChains
from mnrbm.estimators.autoencoder import DeepAutoencoder
from mnrbm.estimators.classifier import DBNClassifier
from mnrbm.estimators.dbm import DBM
from mnrbm.estimators.dbn import DBN
from mnrbm.estimators.generation import inpaint, sample
from mnrbm.estimators.generative import GenerativeClassifier
from mnrbm.estimators.imputer import RBMImputer
from mnrbm.estimators.likelihood import log_likelihood, log_partition
from mnrbm.estimators.measures import compare_samples
from mnrbm.estimators.outliers import RBMOutlierDetector
from mnrbm.estimators.patch_classifier import PatchClassifier
from mnrbm.estimators.patches import PatchFeatures
from mnrbm.estimators.pooling import GroupNorms
from mnrbm.estimators.pruning import prune
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.estimators.regressor import DBNRegressor
from mnrbm.fitting.parts import check_gradient
from mnrbm.generating.tempering import Tempering
from mnrbm.groups.shapes import TargetSparsity, size_weighted_norm, torus_groups, unequal_groups
from mnrbm.io.datasets import Dataset, load_dataset
from mnrbm.io.errors import ArgumentError
from mnrbm.markov_chains import BinaryUnits
from mnrbm.overlap import MixedNorm, ring_groups
from mnrbm.registry import register
from mnrbm.sparsity import active_groups, hoyer_sparsity, mean_activation
from mnrbm.store.checkpoints import fit_resumable
from mnrbm.store.models import load, save
from mnrbm.units.gaussian import GaussianUnits
from mnrbm.units.kinds import Units

__all__ = [
    "DBM",
    "DBN",
    "DeepAutoencoder",
    "GenerativeClassifier",
    "ArgumentError",
    "BinaryUnits",
    "DBNClassifier",
    "DBNRegressor",
    "Dataset",
    "FreshChains",
    "GaussianUnits",
    "GroupNorms",
    "MixedNorm",
    "MixedNormRBM",
    "PatchClassifier",
    "PatchFeatures",
    "PersistentChains",
    "RBMImputer",
    "RBMOutlierDetector",
    "TargetSparsity",
    "Tempering",
    "Units",
    "active_groups",
    "check_gradient",
    "compare_samples",
    "fit_resumable",
    "hoyer_sparsity",
    "inpaint",
    "load",
    "load_dataset",
    "log_likelihood",
    "log_partition",
    "mean_activation",
    "prune",
    "register",
    "ring_groups",
    "sample",
    "save",
    "size_weighted_norm",
    "torus_groups",
    "unequal_groups",
]


def __getattr__(name: str) -> ModuleType:
    """Import `mnrbm.plots` and `mnrbm.experiments` on first use, so `import mnrbm` stays light."""
    if name in ("plots", "experiments"):
        return importlib.import_module(f"mnrbm.{name}")
    raise AttributeError(f"module 'mnrbm' has no attribute {name!r}")
