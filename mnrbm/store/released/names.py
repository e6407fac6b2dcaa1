"""The classes and functions that have moved or been renamed since a file or a pickle named them."""

import pkgutil
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

from mnrbm.groups.shapes import TargetSparsity
from mnrbm.overlap import MixedNorm

# For each module that a pickle may name, where its classes and functions are now.
MOVED = {
    "rbm": ["MixedNormRBM"],
    "dbn": ["DBN"],
    "classifier": ["DBNClassifier"],
    "extending": ["check_gradient"],
    "generation": ["sample", "inpaint"],
    "likelihood": ["log_partition", "generating.likelihood.Estimate"],
    "shapes": ["TargetSparsity", "size_weighted_norm", "torus_groups", "unequal_groups"],
    "steering": ["groups.steering.Steered"],
    "tempering": ["Tempering"],
    "jumps": ["generating.jumps.JumpingChains"],
    "gaussian": ["GaussianUnits", "Units"],
    "categorical": [
        "units.categorical.CategoricalUnits",
        "units.categorical.TableUnits",
        "units.kinds.BinaryColumns as TwoValuedUnits",
    ],
    "io.models": ["save", "load", "store.encoding.Unsaved"],
    "io.resume": ["fit_resumable"],
    "estimators.parts": ["check_gradient"],
    "units.columns": ["units.columns.ZeroInflatedColumns as HeapedColumns"],
}
RENAMED = {"HeapedColumns": "ZeroInflatedColumns"}  # in a saved model
# Objects that a file once held in a form of their own.
OLD_FORMS = {"mixed_norm": lambda parts: MixedNorm(*parts), "target_sparsity": TargetSparsity}


def _find_moved(places: list[str], name: str) -> Any:
    for place in places:
        path, _, old = place.partition(" as ")
        if name == (old or path.rpartition(".")[2]):
            return pkgutil.resolve_name(f"mnrbm.{path}")
    raise AttributeError(name)


def let_pickles_open() -> None:
    """Stand in for each module that is gone.

    Users open pickles with `pickle.load` or `joblib.load`, and not with an unpickler of ours. Those
    import the package, and then look for the module here.
    """
    for old, places in MOVED.items():
        name = f"mnrbm.{old}"
        module = sys.modules.setdefault(name, module_from_spec(ModuleSpec(name, None)))
        vars(module)["__getattr__"] = partial(_find_moved, places)
