"""The fits behind `tests/fixtures/0.2`, in the public names that release 0.2 had."""

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

import mnrbm
from mnrbm import DBN, DBNClassifier, DBNRegressor, MixedNormRBM

rng = np.random.default_rng(0)
PIXELS = np.round(255 * rng.random((40, 64)) ** 6)
LABELS = np.arange(40) % 3
TABLE = pd.DataFrame(
    {
        "town": pd.Categorical(rng.choice(["coast", "hill", "peak"], 40)),
        "height": rng.normal(500, 200, 40),
        "snow": rng.choice(["yes", "no"], 40),
    }
).mask(rng.random((40, 3)) < 0.1)


def layer(**settings):
    usual = {"n_iter": 3, "batch_size": 10, "group_size": 2, "random_state": 0}
    return MixedNormRBM(4, **usual | settings)


def network(kind, **settings):
    usual = {"rbm": layer(), "n_iter": 2, "n_top_iter": 1, "n_line_searches": 2, "random_state": 0}
    return kind((4, 3), **usual | settings)


def cases():
    """For each name, an unfitted model and what it is fitted to."""
    pixels, labelled, table = (PIXELS, None), (PIXELS, LABELS), (TABLE, None)
    stack = FrozenEstimator(DBN((4, 3), rbm=layer(), random_state=0).fit(PIXELS))
    uneven = mnrbm.size_weighted_norm(mnrbm.unequal_groups(4, [1, 3]), 4)
    adam = {"solver": "adam", "batch_size": 10, "label_smoothing": 0.1}
    return {
        "rbm": (layer(penalty_step="alternating", overlap=0.5), *pixels),
        "steered": (layer(target_activation=0.2, persistent=True), *pixels),
        "weighted-norm": (layer(penalty=uneven, sampler=mnrbm.FreshChains(2, True)), *pixels),
        "target-sparsity": (
            layer(penalty=mnrbm.TargetSparsity(0.2), sampler=mnrbm.PersistentChains(5)),
            *pixels,
        ),
        "torus": (layer(groups=mnrbm.torus_groups).set_params(n_components=9), *pixels),
        "tempered": (layer(sampler=mnrbm.Tempering(3, 4), visible=mnrbm.BinaryUnits()), *pixels),
        "gaussian": (layer(visible=mnrbm.GaussianUnits(0.5)), PIXELS / 255, None),
        "table": (layer(visible="auto"), *table),
        "dbn": (DBN((4, 3), rbm=[layer(visible="auto"), layer()], random_state=0), *table),
        "classifier": (network(DBNClassifier), *labelled),
        "pretrained": (network(DBNClassifier, pretrained=stack, class_weight={0: 2}), *labelled),
        "adam": (network(DBNClassifier, **adam, adversarial=0.5, balance=True), *labelled),
        "regressor": (network(DBNRegressor, rbm=layer(visible="auto")), TABLE, LABELS / 2),
        "imputer": (mnrbm.RBMImputer(layer(), random_state=0), *table),
        "detector": (mnrbm.RBMOutlierDetector(layer(), random_state=0), *table),
        "group-norms": (mnrbm.GroupNorms(layer()), *pixels),
    }


def answers(model, X):
    """What a model says of some rows, as numbers."""
    methods = "predict_proba", "decision_function", "predict", "transform"
    answer = getattr(model, next(name for name in methods if hasattr(model, name)))(X)
    return np.asarray(answer["height"] if hasattr(answer, "iloc") else answer)
