"""The fits behind `tests/fixtures/0.3.zip`: every estimator on every kind of data.

They use only public names, which release 0.3 had too.
"""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from sklearn.frozen import FrozenEstimator

import mnrbm
from mnrbm import DBM, DBN, DBNClassifier, DBNRegressor, MixedNormRBM

rng = np.random.default_rng(0)
LABELS, TARGETS = np.arange(30) % 3, rng.normal(size=30)
DATA = {
    "pixels": np.round(255 * gaussian_filter1d(rng.normal(size=(30, 64)), 2).clip(0, 1)).astype(
        np.uint8
    ),
    "binary": 1.0 * (rng.random((30, 9)) < 0.4),
    "counts": sparse.csr_array(rng.poisson(0.1, (30, 70)) * (1 + 2 * (np.arange(70) < 9))),
    "table": pd.DataFrame(
        {
            "town": rng.choice(["coast", "hill", "peak"], 30),
            "income": rng.lognormal(8, 2, 30),
            "gains": rng.lognormal(5, 2, 30) * (LABELS == 0),
            "snow": rng.choice(["yes", "no"], 30),
        }
    ).mask(rng.random((30, 4)) < 0.1),
}
PIXELS, TABLE, NUMBERS = DATA["pixels"], DATA["table"], rng.normal(size=(30, 3))
PHOTOS = rng.integers(256, size=(6, 20, 20), dtype=np.uint8)


def layer(**settings):
    usual = {"n_components": 4, "n_iter": 2, "batch_size": 10, "group_size": 2, "random_state": 0}
    return MixedNormRBM(**usual | settings)


def network(kind=DBNClassifier, **settings):
    usual = {"rbm": layer(), "n_iter": 2, "n_top_iter": 2, "n_line_searches": 2, "random_state": 0}
    return kind((4, 3), **usual | settings)


def deep(kind, **settings):
    return kind((4, 3), rbm=layer(**settings), n_iter=2, batch_size=15, random_state=0)


def patches(kind):
    return kind(layer(), patch_size=4, n_levels=2, n_patches=60, random_state=0)


def cases():
    """For each name, an unfitted model, its rows, its labels or targets, and any more data."""
    found = {}
    for kind, X in DATA.items():
        found |= {
            f"rbm-{kind}": (layer(), X, None, {"validation_data": X}),
            f"dbn-{kind}": (DBN((4, 3), rbm=layer(), random_state=0), X, None, {}),
            f"classifier-{kind}": (network(), X, LABELS, {}),
            f"regressor-{kind}": (network(DBNRegressor), X, TARGETS, {}),
            f"dbm-{kind}": (deep(DBM), X, None, {}),
            f"autoencoder-{kind}": (deep(mnrbm.DeepAutoencoder), X, None, {}),
            f"generative-{kind}": (deep(mnrbm.GenerativeClassifier), X, LABELS, {}),
            f"norms-{kind}": (mnrbm.GroupNorms(layer()), X, None, {}),
        }
    for kind, X in {"table": TABLE, "binary": DATA["binary"]}.items():
        found[f"imputer-{kind}"] = mnrbm.RBMImputer(layer()), X, None, {}
        found[f"detector-{kind}"] = mnrbm.RBMOutlierDetector(layer()), X, None, {}
    adam = {"solver": "adam", "batch_size": 10}
    machine = FrozenEstimator(deep(DBM).fit(PIXELS))
    weights = {"sample_weight": np.linspace(0.2, 2, 30)}
    return found | {
        "plain": (layer(engine="plain", penalty_step="alternating"), PIXELS, None, weights),
        "jumps": (layer(persistent=True, target_activation=0.2), PIXELS, None, {}),
        "persistent": (layer(persistent=True, jumps=False), DATA["binary"], None, {}),
        "tempered": (layer(sampler=mnrbm.Tempering(3, 4)), TABLE, None, {}),
        "gaussian": (layer(visible=mnrbm.GaussianUnits(0.5)), NUMBERS, None, {}),
        "squeezed": (layer(visible="binary"), NUMBERS, None, {}),
        "steered-dbm": (deep(DBM, target_activation=0.2), PIXELS, None, weights),
        "adam": (network(**adam), TABLE, LABELS, {"validation_data": (TABLE, LABELS)}),
        "few-labels": (
            network(**adam, adversarial=0.5, stop_on_drift=True),
            PIXELS[:20],
            LABELS[:20],
            {"unlabelled": PIXELS[20:]},
        ),
        "fine-tuned-dbm": (network(pretrained=machine), PIXELS, LABELS, {}),
        "patch-features": (patches(mnrbm.PatchFeatures), PHOTOS, None, {}),
        "patch-classifier": (patches(mnrbm.PatchClassifier), PHOTOS, LABELS[:6], {}),
    }


METHODS = "predict_proba", "predict", "transform", "score_samples", "free_energy", "blame"


def answers(model, X):
    """All that a model says of some rows, and the rows that it makes, by name."""
    whole, seeded = X.dropna() if X is TABLE else X, {"n_steps": 4, "random_state": 0}
    tasks = {name: partial(getattr(model, name), X) for name in METHODS if hasattr(model, name)}
    tasks |= {
        "sample": lambda: mnrbm.sample(model, 3, **seeded),
        "inpaint": lambda: mnrbm.inpaint(model, X[:3], np.arange(X.shape[1]) < 2, **seeded),
        "exact": lambda: mnrbm.log_likelihood(model, whole, **seeded),
        "annealed": lambda: mnrbm.log_likelihood(model, whole, "ais", n_chains=3, **seeded),
    }
    if hasattr(model, "inverse_transform"):
        tasks["inverse_transform"] = lambda: model.inverse_transform(model.transform(X))
    found = {"history": pd.DataFrame(model.history_).sort_index(axis=1)}
    for name, task in tasks.items():
        with suppress(ValueError, TypeError):  # what a model refuses is absent, then and now
            found[name] = task()
    return {name: np.asarray(answer).tolist() for name, answer in found.items()}
