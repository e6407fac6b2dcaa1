"""How sparse the layers of a fitted model are, and how good its predictions and its samples."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, root_mean_squared_error

from mnrbm.engine.batches import affordable
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.dbn import DBN
from mnrbm.estimators.generation import layers_of
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.generating import judging
from mnrbm.inputs.frames import as_names
from mnrbm.sparsity import active_groups, flat_units, hoyer_sparsity, mean_activation

HISTOGRAM_BINS = 20
COMPARED_ROWS, TRAINING_ROWS, PAIRED_COLUMNS = 2000, 10_000, 1000  # the most of each


def compare_samples(made: Any, train: Any, test: Any) -> pd.DataFrame:
    """How like real rows some made ones are, each figure beside what real rows get.

    Rows are compared as visible units: a table's numbers are standardised, its categories are
    one-hot, and documents are brought to one length. A missing cell stands at its column's mean.

    Parameters
    ----------
    made : array, data frame or sparse matrix
        The samples. Equally many of these and of `test` are used, up to 2,000.
    train, test : the same
        The rows that the model learnt from, of which up to 10,000 are used, and real rows that it
        has not seen. Each of the three needs at least 10.

    Returns
    -------
    data frame
        A row for each measure, and the columns `made` and `real`.
    """
    made, seen, unseen = as_states(train, made, train, test)
    if (n := min(len(made), len(seen), len(unseen), COMPARED_ROWS)) < 10:
        raise ValueError(f"made, train and test each need at least 10 rows, but one has {n}.")
    made, unseen, paired = made[:n], unseen[:n], np.argsort(-seen.var(axis=0))[:PAIRED_COLUMNS]

    def figures(rows: np.ndarray, new: np.ndarray) -> dict[str, float]:
        """For copying, `new` stands in for the rows: real ones must not be training rows there."""
        return {
            "frequency error": judging.frequency_error(rows, unseen),
            "pair correlation": judging.pair_correlation(rows[:, paired], unseen[:, paired]),
            "axis distance": judging.axis_distance(rows, unseen),
            "classifier AUC": judging.classifier_auc(rows, unseen),
            "neighbours of real": judging.own_neighbours(unseen, rows),
            "neighbours of made": judging.own_neighbours(rows, unseen),
            "distance to training": float(judging.nearest(new, seen).mean()),
            "membership AUC": judging.membership_auc(new[: n // 2], seen, unseen[n // 2 :]),
        }

    return pd.DataFrame({"made": figures(made, made), "real": figures(seen[:n], unseen)})


def as_states(like: Any, *tables: Any) -> list[np.ndarray]:
    """Rows of each table in a random order, encoded as a stack that is trained on `like` would."""
    reader, states = DBN((1,), rbm=MixedNormRBM(n_iter=0), random_state=0).fit(like), []
    for rows in map(reader._rows, tables):
        index = random_stream(0).permutation(len(rows))[: affordable(TRAINING_ROWS, rows.shape[1])]
        x = rows[index].states(float)
        states.append(np.where(np.isnan(x), np.nan_to_num(np.ma.masked_invalid(x).mean(axis=0)), x))
    return states


def regression_scores(truth: Any, predicted: Any) -> dict[str, Any]:
    """R² and the root mean squared error, each averaged over the targets. One row has no R²."""
    r2 = float(r2_score(truth, predicted)) if len(truth) > 1 else None
    return {"r2": r2, "rmse": float(root_mean_squared_error(truth, predicted))}


def layer_codes(model: Any, X: Any, index: int) -> np.ndarray:
    """The rows as the hidden layer of that index has them."""
    return model._codes(X, index + 1)


def layer_activations(model: Any, X: Any) -> list[np.ndarray]:
    """Each layer's activation probabilities, on evenly spaced rows."""
    return model._activations_on(X) if layers_of(model) else []


def layer_measures(model: Any, X: Any) -> list[dict[str, Any]]:
    """Each layer's sparsity and activation histogram, on evenly spaced rows."""
    return [
        {
            "n_units": p.shape[1],
            "mean_activation": mean_activation(p),
            "hoyer_sparsity": hoyer_sparsity(p),
            "active_groups": active_groups(p, rbm.groups_),
            "flat_units": flat_units(p),
            "histogram": np.histogram(p, HISTOGRAM_BINS, (0, 1))[0].tolist(),
        }
        for rbm, p in zip(layers_of(model), layer_activations(model, X), strict=True)
    ]


def class_metrics(predicted: Any, y: Any, classes: Any) -> dict[str, Any]:
    """The fraction of predicted labels that are right, in all and for each true label."""
    truth, known = as_names(np.asarray(y)), as_names(classes)
    counts = Counter(truth)
    right = Counter(
        a for a, b in zip(truth, as_names(np.asarray(predicted)), strict=True) if a == b
    )
    if unknown := sorted(counts.keys() - set(known)):
        warnings.warn(
            "Rows whose label the model was not trained on count as mistakes: "
            f"{sum(counts[name] for name in unknown):,}, such as {unknown[0]!r}.",
            stacklevel=2,
        )
    return {
        "accuracy": right.total() / len(truth),
        "n_mistakes": len(truth) - right.total(),
        "classes": [
            {"label": name, "n_rows": counts[name], "accuracy": right[name] / counts[name]}
            for name in known + unknown
            if name in counts
        ],
    }
