"""Draw new rows from a fitted model, and complete damaged ones, on the data's own scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mnrbm.energy import Array
from mnrbm.engine import chains
from mnrbm.fitting.checks import check_tempering
from mnrbm.fitting.hardware import chain_backend
from mnrbm.generating.generation import descend, fill_in, sample_stack
from mnrbm.generating.tempering import Tempering
from mnrbm.inputs.arguments import check_number
from mnrbm.inputs.frames import as_output, input_names, places, values
from mnrbm.inputs.missing import with_unseen
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.io.frames import as_pandas
from mnrbm.units.machine import Machine
from mnrbm.units.missing import settle

KEPT_CHAINS = 1000


def layers_of(model: Any) -> list[Any]:
    """The fitted RBMs of any of our models, from the input up. Anything else has none."""
    return model._layers() if hasattr(model, "_sample_means") else []


def _check_model(model: Any) -> None:
    if not hasattr(model, "_sample_means"):
        raise ValueError("The model must be a fitted MixedNormRBM, or another of mnrbm's models.")
    check_is_fitted(model)


def with_chains(model: Any, states: Array) -> Array:
    """The hidden states of an epoch's chains, and after them those of the epochs just before.

    Training makes its chains match the data, even in modes between which no new chain would cross.
    """
    return np.vstack([states, getattr(model, "chains_", states[:0])])[:KEPT_CHAINS]


def base_rates(machine: Machine, log_odds: Array = None) -> Array:
    """The visible means of a model with no weights: one row, or one for each row of `log_odds`."""
    base = machine.theta._replace(visible_bias=machine.base_bias if log_odds is None else log_odds)
    return machine.visible.mean(np.zeros((1, base.weights.shape[1]), np.float32), base)


def sample(
    model: Any,
    n_samples: int | None = None,
    *,
    n_steps: int | None = None,
    n_temperatures: int | None = None,
    start: Any = None,
    probabilities: bool = False,
    label: Any = None,
    random_state: Any = None,
) -> Array:
    """Draw rows from a model: Gibbs sampling in its top RBM, then one pass down.

    A `DBM`'s chain runs through all its layers. A `DeepAutoencoder` has no chain: it decodes draws
    from a Gaussian with the mean and the covariance of its training codes.

    Parameters
    ----------
    model : any fitted model
        A `DBNClassifier` or a `DBNRegressor` generates from its stack as pre-trained.
    n_samples : int, optional
        The number of rows, each from a chain of its own. By default 1, or one for each of `start`.
    n_steps : int, optional
        The Gibbs steps of each chain. By default 1,000, but 60 for a `GenerativeClassifier`, which
        is how long its chains last in training.
    n_temperatures : int, optional
        Use parallel tempering with so many temperatures, so that chains cross between modes.
        That takes at least so many times as long.
    start : array, optional
        Rows at which the chains begin, in turn. By default they begin where training's persistent
        chains ended, or else at the base rates.
    probabilities : bool
        Return the input's expected values, which look smoother, and not drawn states.
    label : a label, or one for each sample, optional
        For a `GenerativeClassifier`: the class to draw from. By default each sample gets one at
        random, in the proportions of the training labels.
    random_state : int, optional
        The seed of the chains.

    Returns
    -------
    array of shape (n_samples, n_features)
        On the scale of the training data. A data frame, if scikit-learn's output setting says so,
        or if the model has kinds of unit by column and was trained on one.
    """
    _check_model(model)
    rng = np.random.default_rng(random_state)
    x = None if start is None else model._apply(lambda x: x, start, 1)
    n_samples = (1 if x is None else len(x)) if n_samples is None else n_samples
    n_steps = model._sample_steps if n_steps is None else n_steps
    check_number("n_samples", n_samples, 1, whole=True)
    check_number("n_steps", n_steps, 1, whole=True)
    x = None if x is None else x[np.arange(n_samples) % len(x)]
    chain = {"n_steps": n_steps, "n_temperatures": n_temperatures}
    if label is not None and not hasattr(model, "label_shares_"):
        fault = f" needs a GenerativeClassifier, and this is a {type(model).__name__}."
        raise ArgumentError(Argument("label"), fault)
    chain |= {} if label is None else {"label": label}
    mean = model._sample_means(n_samples, x, rng, **chain)
    if probabilities:
        return model._decoded(mean.astype(float), "expected")
    units = model._layers()[0]._machine().given(x).visible
    return model._decoded(units.draw(mean, rng).astype(float), "drawn")


def sample_layers(
    machines: Sequence[Machine],
    rbm: Any,
    n_samples: int,
    start: Array,
    rng: np.random.Generator,
    n_steps: int,
    n_temperatures: int | None,
    means: Array = None,
    kept: Array = None,
) -> Array:
    """The first machine's visible means, after a chain in the last and one pass down.

    The chains run on the hardware of the estimator `rbm`. They begin at the states `start`, passed
    up; or else at draws from `means`; or else at the hidden states that training has `kept`; or
    else at the base rates.
    """
    if start is not None and means is None:
        means = start
        for machine in machines[:-1]:
            means = machine.up(means)
    machines = [machines[0].given(start), *machines[1:]]
    theta, units, hidden, _ = top = machines[-1]
    if means is None and kept is not None:
        means = top.down(kept[np.resize(rng.permutation(len(kept)), n_samples)].astype(np.float32))
    means = np.repeat(base_rates(top), n_samples, axis=0) if means is None else means
    x = units.draw(means.astype(np.float32), rng)
    if n_temperatures is not None:
        check_tempering(ladder := Tempering(n_temperatures, len(x), n_steps))
        return sample_stack(ladder.run(x, None, theta, units, rng, hidden)[0], machines, 1, rng)
    if backend := chain_backend(rbm, top):
        return descend(chains.hidden_ends(x, theta, n_steps, rng, backend), machines, rng)
    return sample_stack(x, machines, n_steps, rng)


def inpaint(
    model: Any, X: Any, mask: Any, *, n_steps: int = 200, random_state: Any = None
) -> Array:
    """Fill in the masked entries of `X` with their expected values given the others.

    Parameters
    ----------
    model : any fitted model
        A `DBM` uses all its layers. In any other model, the first RBM does the work.
    X : array or data frame of shape (n_rows, n_features)
        What the masked entries hold does not matter, and may be NaN. A frame's columns are
        matched to the model's by name.
    mask : boolean array, data frame or series, of X's shape or of one row's
        True where an entry is missing. A frame or a series is matched to `X` by its labels.
    n_steps : int
        The Gibbs steps. The result averages their second half.
    random_state : int, optional
        The seed of the chains.

    Returns
    -------
    array
        A copy of `X`, in which only the masked entries have changed. For kinds of unit by column
        a frame stays a frame, and a category is the likeliest. Otherwise it is a float array,
        unless scikit-learn's output setting asks for a frame.
    """
    _check_model(model)
    machine, rng = model._machine(), np.random.default_rng(random_state)
    check_number("n_steps", n_steps, 1, whole=True)
    X, mask = as_pandas(X), as_pandas(mask)
    rows, names = model.encoder_.to_fill(X), getattr(X, "columns", input_names(model))
    order, mask = places(names, input_names(model), "X"), _aligned(mask, X, names)
    if rows.ndim != 2 or rows.shape[1] != model.n_features_in_:
        raise ValueError(f"X must be rows of {model.n_features_in_} features, not {rows.shape}.")
    if mask.dtype != bool or mask.shape not in (rows.shape, rows.shape[1:]):
        raise ValueError(f"mask must be boolean, of shape {rows.shape} or {rows.shape[1:]}.")
    backend = chain_backend(layers_of(model)[0], machine)

    def fill(x: Array, starts_at_a_guess: bool) -> Array:
        known = with_unseen(x, machine)
        start = settle(known, machine) if starts_at_a_guess else base_rates(machine)
        task = known, np.isnan(known), np.broadcast_to(start, known.shape), machine, n_steps, rng
        return (chains.filled_in(*task, backend) if backend else fill_in(*task))[:, : x.shape[1]]

    filled = model.encoder_.fill(rows, np.broadcast_to(mask, rows.shape), order, fill, model)
    return filled if hasattr(filled, "iloc") else as_output(model, filled, names, X)


def _aligned(mask: Any, X: Any, names: Any) -> Array:
    """The mask as an array, in the order of the rows of `X` and of the columns in `names`."""
    if not hasattr(mask, "columns"):
        labels = mask.index if hasattr(mask, "iloc") else None
        return values(mask) if labels is None else values(mask)[places(labels, names, "mask")]
    if hasattr(mask, "iloc") and hasattr(X, "iloc") and mask.index.is_unique:
        mask = mask.loc[X.index] if set(mask.index) == set(X.index) else mask
    return values(mask)[:, places(mask.columns, names, "mask")]
