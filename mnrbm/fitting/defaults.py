"""The one table of defaults: what a setting means while it is left at "auto" or None.

A recipe gives each such setting a value, or a function of the other settings and of some facts
about the data. A fit resolves its settings once, and the model keeps them.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from mnrbm.conjugate_gradient import FIRST_GAIN
from mnrbm.contrastive_divergence import PersistentChains
from mnrbm.generating.tempering import Tempering
from mnrbm.inputs.arguments import is_default, is_set
from mnrbm.units.categorical import TableUnits
from mnrbm.units.conditioning import rate_factor
from mnrbm.units.gaussian import GaussianUnits
from mnrbm.units.regression import MODEST_GAIN

Recipe = dict[str, Any]

DEFAULT_EPOCHS = 50
PRIOR_ROWS = 15_000  # more rows than this, or a stream of them, weaken a prior no further
MANY_ROWS = 5000  # enough for the published sizes of the deep models
BRIGHT = 0.4  # input whose mean is above this is centred, and standardised for fine-tuning
BATCH_SIZES = {"cg": 1000, "adam": 128}
PAPER_SEARCHES, STANDARD_SEARCHES = 3, 10  # a batch; and an epoch, on standardised input
# A warm start resolves its settings afresh, except for these, which are part of the model.
STRUCTURE = {"center", "standardize", "hidden_layer_sizes", "linear", "n_components"}
STRUCTURE |= {"prior", "offers_jumps", "layer_rate"}  # which were settled by the first rows


class NotYetKnown(Exception):
    """A setting depends on a fact about the data that is still to come."""


class Resolver(dict[str, Any]):
    """Settings and facts by name. A setting is worked out when it is first asked for."""

    def __init__(self, recipe: Recipe, given: dict[str, Any], known: dict[str, Any]) -> None:
        chosen = {k: v for k, v in given.items() if k not in recipe or not is_default(v)}
        super().__init__({k: v for k, v in known.items() if not is_default(v)} | chosen)
        self.recipe, self.given = recipe, given

    def __missing__(self, name: str) -> Any:
        if name not in self.recipe:
            raise NotYetKnown(name)
        default = self.recipe[name]
        self[name] = default(self) if callable(default) else default
        return self[name]


def keeps_chains(given: dict[str, Any]) -> bool:
    """Whether chains that persist were asked for. The settings need not have been checked."""
    is_persistent = isinstance(given["sampler"], PersistentChains | Tempering)
    return is_persistent or is_set(given["persistent"], True)


def can_jump(given: dict[str, Any]) -> bool:
    """Whether the chains are the estimator's own, persist, and hold binary states."""
    are_binary = given["visible"] in (None, "binary", "pixels") and given["hidden"] == "binary"
    are_drawn = not is_set(given["sample_visible"], False)
    return is_set(given["persistent"], True) and are_binary and are_drawn


def _n_hidden(s: Resolver) -> int:
    """A recipe is read before the settings are checked, so this one may be anything."""
    return int(s["n_components"]) if isinstance(s["n_components"], Integral) else 1


def _epochs(least: int, most: float = math.inf, usual: int = DEFAULT_EPOCHS) -> Callable[..., int]:
    """The `usual` number, or as many as keep the updates between `least` and `most`."""
    return lambda s: math.ceil(min(max(usual * s["n_batches"], least), most) / s["n_batches"])


def _by_column(s: Resolver) -> bool:
    return isinstance(s["units"], TableUnits)


def _falling_rate(rate: float, s: Resolver) -> float:
    """The steps of all hidden units add up, so more than 50 of them need a lower rate."""
    return rate * math.sqrt(50 / max(_n_hidden(s), 50))


def _rate_for_chains(s: Resolver) -> float:
    """Lower under momentum, which keeps the length of a steady step."""
    has_momentum = isinstance(s["momentum"], Real) and 0 < float(s["momentum"]) < 1
    return round(_falling_rate(0.5, s) * (1 - s["momentum"] if has_momentum else 1), 6)


def _decay_for_chains(s: Resolver) -> float:
    """Unlike CD, chains that persist can learn a small table by heart. So their decay grows with
    the number of weights for each cell."""
    crowding = min(s["width"], _n_hidden(s)) / s["n_rows"]
    return min(0.15, PAPER["weight_decay"] + 0.15 * crowding**2)


def _sets_up_a_penalty(given: dict[str, Any]) -> bool:
    named = any(given[name] is not None for name in ("groups", "penalty", "target_activation"))
    return named or (given["group_size"], given["overlap"]) != (20, 0)


def _units_for_flags(s: Resolver) -> int:
    if np.iterable(s["groups"]) or hasattr(s["penalty"], "n_units"):  # made for the usual layer
        return PAPER["n_components"]
    return 20 * max(1, round(min(1.5 * s["width"], s["n_rows"] / 4, 400) / 20))


def _epochs_for_flags(s: Resolver) -> int:
    """300, within bounds on the updates. The more weights there are, the fewer can be afforded."""
    most = np.clip(1.2e9 / (s["width"] * _n_hidden(s)), 500, 30_000)
    return _epochs(min(2000, most), most, usual=300)(s)


PAPER: Recipe = {
    "n_components": 500,
    "penalty_strength": 0.1,
    "learning_rate": lambda s: 0.1 * (rate_factor(s["base_rates"]) if "base_rates" in s else 1),
    "learning_rate_schedule": "constant",
    "momentum": 0.9,
    "warmup_momentum": 0.5,
    "weight_decay": 2e-4,
    "n_gibbs_steps": 1,
    "persistent": False,
    "jumps": False,
    "sample_visible": lambda s: bool(_by_column(s) or s["persistent"] or s["n_gibbs_steps"] > 1),
    "center": lambda s: bool(_by_column(s) or s["brightness"] > BRIGHT),
    "n_iter": _epochs(500),
    # The rest are not arguments.
    "start_scale": lambda s: s["weight_scale"],
    "learns_variances": _by_column,
    "learns_hidden_bias": True,
    "has_unit_rates": False,  # a step size for each visible unit
}
# Chains that persist lag behind the model. So momentum makes the two swing round each other, and
# the weights of the modes jitter until the rate is tiny.
CHAINS = PAPER | {
    "learning_rate": _rate_for_chains,
    "learning_rate_schedule": "cosine",
    "momentum": 0.0,
    "warmup_momentum": 0.0,
    "weight_decay": _decay_for_chains,
    "n_gibbs_steps": lambda s: 5 if s["sampler"] is None else 1,
    "jumps": lambda s: can_jump(s.given),
    "center": True,
    "n_iter": _epochs(2000),
}
# Flags are modelled for their distribution. Trials on held-out rows choose `prior`, the precision
# of a Gaussian on each weight.
FLAGS = CHAINS | {
    "n_components": _units_for_flags,
    "penalty_strength": lambda s: PAPER["penalty_strength"] * _sets_up_a_penalty(s.given),
    "persistent": True,
    "jumps": lambda s: s["hidden"] == "binary",
    "prior": 3.0,
    "weight_decay": lambda s: s["prior"] / min(s["n_rows"], PRIOR_ROWS),
    "n_iter": _epochs_for_flags,
}
# Chains that persist keep a table's samples true to the data. The weights of all hidden units add
# up in a Gaussian's mean, so more of them need smaller steps.
TABLE = PAPER | {
    "learning_rate": lambda s: 5 / max(_n_hidden(s), 100 if is_set(s["persistent"], True) else 250),
    "learning_rate_schedule": "linear",
    "momentum": lambda s: 0.9 if is_set(s.given["persistent"], False) else 0.5,
    "n_gibbs_steps": 5,
    "persistent": lambda s: s["sampler"] is None,
    "n_iter": _epochs(1000),
}
COUNTS = PAPER | {
    "learning_rate": lambda s: round(_falling_rate(0.04, s), 6),  # for a mean squared count of 1
    "learning_rate_schedule": "linear",
    "momentum": lambda s: 0.0 if keeps_chains(s.given) else 0.9,
    "warmup_momentum": lambda s: 0.0 if keeps_chains(s.given) else 0.9,
    "sample_visible": True,
    "center": False,
    "n_iter": _epochs(1000, 3000),
    "start_scale": lambda s: s["units"].lengths ** -0.5 * s["weight_scale"],  # all words add up
    "learns_hidden_bias": lambda s: bool(s["target_activation"]),
    "has_unit_rates": True,
}
# What the template of a layer that reads whitened patches gets.
PATCH_LAYER: Recipe = {
    "visible": GaussianUnits(0.25),
    "learning_rate": 0.02,
    "learning_rate_schedule": "linear",
    "n_iter": 20,
}


def _layers(*sizes: int, from_the_top: bool = False) -> Callable[[Resolver], Any]:
    """These sizes, repeated or cut short so as to match any list of templates."""

    def for_the_templates(s: Resolver) -> Any:
        if not isinstance(s["rbm"], list | tuple):
            return sizes
        order = -1 if from_the_top else 1
        return np.resize(sizes[::order], len(s["rbm"]))[::order].tolist()

    return for_the_templates


def _tuning_epochs(stopped_early: int, otherwise: int) -> Callable[[Resolver], int]:
    def for_the_solver(s: Resolver) -> int:
        if s["solver"] == "adam":
            return _epochs(1000)(s)
        return stopped_early if s["early_stopping"] else otherwise

    return for_the_solver


def _line_searches(in_a_lone_batch: int) -> Callable[[Resolver], int]:
    def for_the_batches(s: Resolver) -> int:
        if s["standardize"]:
            return max(PAPER_SEARCHES, math.ceil(STANDARD_SEARCHES / s["n_batches"]))
        return in_a_lone_batch if s["n_batches"] == 1 else PAPER_SEARCHES

    return for_the_batches


def _first_layers_precision(s: Resolver) -> str:
    stack = getattr(s["pretrained"], "estimator", s["pretrained"])
    layers = getattr(stack, "rbms_", None) if s["rbm"] is None else s["rbm"]
    first = layers[0] if isinstance(layers, list | tuple) and layers else layers
    return getattr(first, "precision", "float32")


IF_BRIGHT: Recipe = {"standardize": lambda s: bool(s["brightness"] > BRIGHT)}
CLASSIFIER: Recipe = {
    "hidden_layer_sizes": _layers(100),
    "batch_size": lambda s: BATCH_SIZES.get(s["solver"]),
    "n_iter": _tuning_epochs(100, 15),
    "n_line_searches": _line_searches(100),
    "early_stopping": lambda s: not s.get("stop_on_drift"),
    "validation_fraction": 0.2,
    "standardize": True,
    "linear": lambda s: not s.get("adversarial"),
    "precision": _first_layers_precision,
    # The rest are not arguments.
    "n_top_searches": lambda s: (
        PAPER_SEARCHES if is_default(s.given["n_line_searches"]) else s["n_line_searches"]
    ),
    "first_gain": FIRST_GAIN,
    "stops_by_accuracy": False,
    "steepens": True,  # its first layer, beside a linear model
}
REGRESSOR = CLASSIFIER | {
    "n_iter": _tuning_epochs(100, 100),
    "n_line_searches": _line_searches(10),
    "first_gain": MODEST_GAIN,
    "steepens": False,
}
PIXEL_REGRESSOR = REGRESSOR | IF_BRIGHT | {"linear": False}
PIXEL_CLASSIFIER = CLASSIFIER | {
    "hidden_layer_sizes": _layers(500, 500, 2000),
    "n_iter": _tuning_epochs(15, 15),
    "early_stopping": False,
    "validation_fraction": 0.1,
    "linear": False,
    "stops_by_accuracy": True,
}


def _deep(sizes: tuple[int, ...], rate: float, layer_rate: float, **more: Any) -> Recipe:
    """`layer_rate` is for the layers that Adam pre-trains, and `rate` for all layers together."""
    recipe = {"hidden_layer_sizes": _for_the_rows(*sizes), "learning_rate": rate}
    return recipe | {"layer_rate": layer_rate, "n_iter": _epochs(1000)} | more


def _for_the_rows(*sizes: int) -> Callable[[Resolver], Any]:
    """Layers of over 100 units shrink with the fourth root of the rows, below `MANY_ROWS`."""

    def shrunk(s: Resolver) -> Any:
        share = min(1, s.get("n_rows", MANY_ROWS) / MANY_ROWS) ** 0.25
        own = (min(size, max(100, 20 * round(size * share / 20))) for size in sizes)
        return _layers(*(own if share < 1 else sizes), from_the_top=True)(s)

    return shrunk


def _has_a_rival(most_rows: float) -> Recipe:
    """With fewer rows than this, a deep model is compared with a linear one on held-out rows."""
    return {"linear": lambda s: s.get("n_rows", math.inf) < most_rows, "validation_fraction": 0.15}


def _short_code(s: Resolver) -> list[int]:
    *lower, code = _layers(100, 30, from_the_top=True)(s)
    return [*lower, min(code, max(2, s["n_features"] // 3))]


WAKE_SLEEP: Recipe = {"n_iter": _epochs(1000, usual=20), "layer_epochs": 20}
SMALL_GENERATIVE = _deep((100,), 3e-3, 5e-3, **WAKE_SLEEP) | _has_a_rival(math.inf)
# Few columns need large weights to part the classes. With small ones, each class is too wide.
BY_WIDTH: Recipe = {
    "layer_rate": lambda s: max(5e-3, min(0.05, 0.3 / s["n_features"])) if "n_rows" in s else 5e-3,
    "learning_rate": lambda s: round(0.6 * s["layer_rate"], 6),
}
JOINT: Recipe = {"n_iter": _epochs(1000, 3000)}  # longer training silences much of the top layer
# For each model, the recipe of each kind of data. "other" serves any kind that has none.
DEFAULTS: dict[str, dict[str, Recipe]] = {
    "MixedNormRBM": {
        "other": PAPER,
        "chains": CHAINS,
        "flags": FLAGS,
        "table": TABLE,
        "counts": COUNTS,
    },
    "DBN": {
        "pixels": {"hidden_layer_sizes": _for_the_rows(500, 500, 2000)},
        "other": {"hidden_layer_sizes": _layers(100)},
    },
    "DBNClassifier": {
        "pixels": PIXEL_CLASSIFIER | IF_BRIGHT,
        "small pixels": PIXEL_CLASSIFIER | IF_BRIGHT | {"hidden_layer_sizes": _layers(200)},
        "counts": CLASSIFIER | IF_BRIGHT,
        "other": CLASSIFIER,
    },
    "DBNRegressor": {
        "pixels": PIXEL_REGRESSOR,
        "small pixels": PIXEL_REGRESSOR,
        "counts": REGRESSOR | IF_BRIGHT,
        "other": REGRESSOR,
    },
    "GenerativeClassifier": {
        "pixels": _deep((500, 500, 2000), 2e-3, 5e-3, **WAKE_SLEEP) | _has_a_rival(MANY_ROWS),
        "table": SMALL_GENERATIVE | BY_WIDTH,
        "other": SMALL_GENERATIVE,
    },
    # The prior is the precision of a Gaussian on each weight, which small tables need.
    "DeepAutoencoder": {
        "pixels": _deep((1000, 500, 250, 30), 2e-3, 3e-3, prior=0) | _has_a_rival(MANY_ROWS),
        "other": _deep((), 1e-2, 3e-3, prior=1, hidden_layer_sizes=_short_code)
        | _has_a_rival(math.inf),
    },
    "DBM": {
        "pixels": _deep((500, 1000), 2e-3, 3e-3, offers_jumps=False, **JOINT),
        "other": _deep((100, 50), 3e-3, 3e-3, offers_jumps=lambda s: "n_rows" in s, **JOINT),
    },
}


def arguments_of(model: Any) -> dict[str, Any]:
    """Its settings as they were given, with those that a subclass has fixed."""
    return {name: value for name, value in vars(model).items() if "_" not in (name[0], name[-1])}


def recipe_of(model: Any, kind: str) -> Recipe:
    """The recipe of a model, or of the class that it extends, for this kind of data."""
    names = (own.__name__ for own in type(model).__mro__)
    recipes: dict[str, Recipe] = next(
        (DEFAULTS[name] for name in names if name in DEFAULTS), {"other": {}}
    )
    recipe = recipes.get(kind, recipes["other"])
    return recipes["chains"] if recipe is PAPER and keeps_chains(vars(model)) else recipe


def resolve(model: Any, recipe: Recipe, known: dict[str, Any]) -> dict[str, Any]:
    """The recipe's settings, as far as they can be told from what is `known`.

    That holds facts about the data, and any settings that the fit has already resolved.
    """
    resolver, resolved = Resolver(recipe, arguments_of(model), known), {}
    for name in recipe:
        with suppress(NotYetKnown):
            resolved[name] = resolver[name]
    return resolved


def for_adam(rbm: Any, settings: dict[str, Any], n_batches: int) -> dict[str, Any]:
    """The settings of learning of a layer that a deep model with these `settings` trains itself."""
    n_iter = _epochs(500, usual=settings.get("layer_epochs", DEFAULT_EPOCHS))
    recipe = {"n_iter": n_iter, "weight_decay": PAPER["weight_decay"]}
    rates = {"learning_rate": settings["layer_rate"], "learning_rate_schedule": "cosine"}
    return resolve(rbm, recipe, {"n_batches": n_batches}) | rates
