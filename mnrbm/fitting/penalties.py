"""From an RBM's settings to its groups, and to the penalty that a backend's step takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from mnrbm.engine.backends import Backend, NumpyBackend
from mnrbm.engine.steering import FastSteered
from mnrbm.fitting.parts import HostPenalty
from mnrbm.groups.steering import Steered
from mnrbm.inputs.arguments import of_rbm
from mnrbm.io.errors import ArgumentError
from mnrbm.overlap import MixedNorm, ring_groups
from mnrbm.training import Settings


def penalty_of(rbm: Any, backend: Backend) -> Any:
    """The penalty, made ready for this backend. It also gives the RBM its `groups_`."""
    size = rbm._size()
    norm = MixedNorm(_layout(rbm, size), size)
    rbm.groups_ = [[int(j) for j in group] for group in norm.groups]
    penalty = norm if rbm.penalty is None else rbm.penalty
    if type(penalty) is not MixedNorm:
        if rbm.penalty_rule != "gradient":
            mend = "use ", of_rbm("penalty_rule", "gradient"), "."
            raise ArgumentError("The printed rules are the mixed norm's: ", *mend)
        return HostPenalty(penalty, NumpyBackend(float) if rbm.engine == "plain" else backend)
    if penalty.n_units != size:
        raise ValueError(
            f"The penalty is for {penalty.n_units} units, but the layer has "
            f"{size}. Make one for each size of layer."
        )
    if rbm.groups_ != [list(group) for group in penalty.groups]:
        raise ValueError("A MixedNorm has groups of its own. Give either groups or penalty.")
    return penalty.on(backend)


def _layout(rbm: Any, size: int) -> Any:
    if callable(rbm.groups):  # it may be random, so it is asked only once
        return getattr(rbm, "groups_", None) or rbm.groups(size)
    if rbm.groups is not None:
        return rbm.groups
    if isinstance(rbm.penalty, MixedNorm):
        return rbm.penalty.groups
    return ring_groups(size, rbm.group_size, rbm.overlap)


@contextmanager
def steering(rbm: Any, settings: Settings, backend: Backend, engine: str) -> Iterator[Settings]:
    """The settings of one epoch. Under a target, the penalty carries on from the last epoch."""
    if not (target := rbm.target_activation):
        yield settings
        vars(rbm).pop("_steering_", None)
        return
    fresh = np.full(rbm._size(), target), rbm._strength()
    unit_means, strength = getattr(rbm, "_steering_", fresh)
    strength = float(strength) or Steered.strength  # it is only ever multiplied, so not 0
    parts = settings.penalty, float(target), backend.asarray(unit_means.astype(np.float32))
    if engine == "plain":
        penalty = Steered(*parts, strength)
    else:
        penalty = FastSteered(*parts, backend.asarray(np.array(strength)), backend.xp)
    yield replace(settings, penalty=penalty, penalty_strength=1.0)
    unit_means = np.array(backend.to_numpy(penalty.unit_means), np.float32)
    rbm._steering_ = unit_means, float(penalty.strength)
