"""Refuse an RBM's settings that are wrong whatever the data, or that contradict each other."""

import inspect
from functools import partial
from numbers import Real
from typing import Any

from mnrbm.fitting.defaults import can_jump
from mnrbm.fitting.hardware import check_memory
from mnrbm.fitting.pretraining import SCHEDULES
from mnrbm.generating.tempering import Tempering
from mnrbm.inputs.arguments import (
    check_choice,
    check_methods,
    check_number,
    is_auto,
    is_set,
    of_rbm,
)
from mnrbm.inputs.look import check_reading
from mnrbm.io.errors import ArgumentError
from mnrbm.mixed_norm import RULES

CHOICES = {
    "penalty_rule": tuple(RULES),
    "penalty_step": ("joint", "alternating"),
    "persistent": (False, True),
    "jumps": (False, True),
    "sample_visible": ("auto", False, True),
    "learning_rate_schedule": tuple(SCHEDULES),
    "visible_bias_init": ("log-odds", "zero"),
    "center": ("auto", False, True),
    "engine": ("auto", "plain", "fast"),
}
# What a sampler decides for itself, each with the value that asks nothing of it.
LEFT_TO_A_SAMPLER = {
    "persistent": False,
    "jumps": False,
    "n_gibbs_steps": 1,
    "sample_visible": "auto",
}


def check_rbm(rbm: Any, settings: dict[str, Any]) -> None:
    """`settings` are its arguments, with its recipe's values as far as those are known."""
    number = partial(check_number, owner="MixedNormRBM")
    # What the data have yet to decide is in order.
    settings = settings | {k: 1 for k in ("n_components", "learning_rate") if is_auto(settings[k])}
    for name in ("n_components", "group_size", "n_gibbs_steps", "batch_size"):
        number(name, settings[name], 1, whole=True)
    for name in ("penalty_strength", "overlap", "learning_rate", "weight_scale"):
        number(name, settings[name], 0)
    for name in ("momentum", "warmup_momentum"):
        number(name, settings[name], 0, below=1)
    number("weight_decay", rbm.weight_decay, 0, unless="auto")
    number("warmup_epochs", rbm.warmup_epochs, 0, whole=True)
    number("n_iter", rbm.n_iter, 0, whole=True, unless=None)
    if rbm.overlap >= 1:
        hint = f" is a fraction in [0, 1), not {rbm.overlap}: write 0.2 for 20%."
        raise ArgumentError(of_rbm("overlap"), hint)
    for name, choices in CHOICES.items():
        check_choice(name, settings[name], choices, owner="MixedNormRBM")
    if rbm.target_activation is not None:
        _check_target(rbm)
    if rbm.hidden != "binary":
        _check_hidden_units(rbm)
    check_reading(rbm)
    _check_chains(vars(rbm))
    check_memory([1, settings["n_components"]], copies=100)  # before the groups are listed


def check_tempering(sampler: Tempering) -> None:
    """Refuse a tempering sampler that cannot run."""
    for name, least in {"n_temperatures": 2, "n_chains": 1, "n_steps": 1}.items():
        check_number(name, getattr(sampler, name), least, whole=True)


def _check_target(rbm: Any) -> None:
    target = rbm.target_activation
    if not (isinstance(target, Real) and 0 < float(target) < 1):
        fault = f" must lie between 0 and 1, such as 0.05, not {target!r:.40}."
        raise ArgumentError(of_rbm("target_activation"), fault)
    if rbm.penalty_rule != "gradient":
        needs = " needs ", of_rbm("penalty_rule", "gradient"), "."
        raise ArgumentError(of_rbm("target_activation"), *needs)


def _check_hidden_units(rbm: Any) -> None:
    methods = "respond(u)", "draw(mean, rng)", "log_sum(u)", "slope(u)", "mean(h, theta)"
    check_methods("hidden", rbm.hidden, *methods)
    run = getattr(rbm.sampler, "run", None)
    are_for_binary_units = {
        of_rbm("engine", "plain"): rbm.engine == "plain",
        of_rbm("penalty_rule", rbm.penalty_rule): rbm.penalty_rule != "gradient",
        of_rbm("target_activation"): rbm.target_activation is not None,
        of_rbm("sampler"): run and "hidden" not in inspect.signature(run).parameters,
    }
    for argument in filter(are_for_binary_units.get, are_for_binary_units):
        raise ArgumentError(
            "As it is given, ", argument, " needs ", of_rbm("hidden", "binary"), "."
        )


def _check_chains(given: dict[str, Any]) -> None:
    if isinstance(given["sampler"], Tempering):
        check_tempering(given["sampler"])
    for name, idle in LEFT_TO_A_SAMPLER.items():
        if given["sampler"] is not None and given[name] not in (idle, "auto", None):
            raise ArgumentError(
                "With ", of_rbm("sampler"), " running the chains, leave out ", of_rbm(name), "."
            )
    if is_set(given["jumps"], True) and not can_jump(given):
        raise ArgumentError(
            *(of_rbm("jumps", True), " needs ", of_rbm("persistent", True)),
            ", and binary visible units that are sampled.",
        )
