"""The experiment that the paper proposes: scene categorisation, with groups and without."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import MiniBatchKMeans

from mnrbm.energy import Array
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.patch_classifier import PatchClassifier
from mnrbm.estimators.patches import Encode, default_layers
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run
from mnrbm.experiments.studies.plans import Plan, Scale
from mnrbm.groups.patches import Whitening, whitened, whitening_of
from mnrbm.groups.shapes import torus_groups
from mnrbm.io.datasets import Dataset, load_dataset
from mnrbm.io.downloads import data_folder

N_MAPS, PER_CLASS = 144, 100
STEERED = "target_activation", (0.03, 0.06, 0.12)
UNTRAINED = {"n_iter": 0, "target_activation": 0.01}  # which only sets the biases
# For each method: its units for each map, its fixed settings, and the one that is searched.
METHODS: dict[str, tuple[int, dict[str, Any], str, tuple[float, ...]]] = {
    "random": (1, UNTRAINED, "weight_scale", (0.4, 0.8, 1.6)),
    "k-means": (1, {}, "threshold", (0.0, 1.0, 2.0)),
    "plain": (1, {"penalty_strength": 0.0}, "learning_rate", (0.006, 0.02, 0.06)),
    "L1": (1, {}, *STEERED),
    "groups": (4, {"group_size": 4}, *STEERED),
    "overlapping": (2, {"group_size": 4, "overlap": 0.5}, *STEERED),
    "torus": (1, {"groups": torus_groups}, *STEERED),
}
CHOSEN = dict(zip(METHODS, (0.8, 1.0, 0.06, 0.06, 0.03, 0.06, 0.06), strict=True))
TWO_LAYERS = ("two layers, groups", "two layers, L1", "two layers, k-means")


class _Centroids(PatchClassifier):
    """The same patches, pooling and classifier, with k-means in the place of each RBM."""

    def learn(self, photos: Any, y: Array, sizes: Sequence[int], threshold: float) -> None:
        self._begin_on(photos)
        self.codes: list[Encode] = []
        for depth, size in enumerate(sizes):
            patches = self._patches(photos, depth)
            whitening = whitening_of(patches)
            search = MiniBatchKMeans(
                size, n_init=1, batch_size=2000, random_state=self._progress_.seed
            )
            centres = search.fit(whitened(patches, whitening)).cluster_centers_
            self.codes.append(partial(triangle_code, whitening, centres, threshold))
        self.classes_, places = np.unique(y, return_inverse=True)
        self._learn_labels(photos, places)

    def _layer_codes(self) -> list[Encode]:
        return self.codes

    def __sklearn_is_fitted__(self) -> bool:
        return True


def triangle_code(whitening: Whitening, centres: Array, threshold: float, patches: Array) -> Array:
    """How much nearer each centre is than their mean distance, less so many deviations, or 0."""
    x = whitened(patches, whitening)
    squares = x @ (-2 * centres.T) + (centres**2).sum(axis=1) + (x**2).sum(axis=1, keepdims=True)
    distances = np.sqrt(squares.clip(min=0, out=squares), out=squares)
    nearness = distances.mean(axis=1, keepdims=True) - distances
    nearness -= (
        threshold * np.sqrt(np.einsum("lj,lj->l", nearness, nearness) / len(centres))[:, None]
    )
    return nearness.clip(min=0, out=nearness)


class KMeansPatches(ClassifierMixin, BaseEstimator):
    """The baseline of Coates, Lee and Ng (2011). It takes its geometry from a `PatchClassifier`."""

    def __init__(self, like: PatchClassifier, threshold: float = 0.0) -> None:
        self.like, self.threshold = like, threshold

    def fit(self, X: Any, y: Array) -> "KMeansPatches":
        self.model_ = _Centroids(**self.like.get_params(deep=False))
        sizes = [rbm.n_components for rbm in np.ravel(self.like.rbm)]
        self.model_.learn(X, y, sizes, self.threshold)
        self.leave_one_out_accuracy_ = self.model_.leave_one_out_accuracy_
        return self

    def predict(self, X: Any) -> Array:
        return self.model_.predict(X)


@cache
def photographs(source: str) -> Dataset:
    """A folder with train/ and test/ in it; or, for a quick run, some of the bundled digits."""
    if source == "mnist-sample":
        data: Any = load_dataset(source)
        train, test = (X[:200].reshape(-1, 28, 28) for X in (data.X_train, data.X_test))
        return Dataset(train, data.y_train[:200], test, data.y_test[:200])
    data = load_dataset(data_folder() / source if source == "scenes" else source, framing="photo")
    if data.y_test is None:
        raise ValueError(f"{source} has no labelled test part. Give it train/ and test/ folders.")
    return data


def resplit(source: str, seed: int) -> Dataset:
    """Up to 100 photographs a class from both parts, and what that leaves of the test part.

    The settings were chosen on the training part, so none of that part is ever tested on.
    """
    data: Any = photographs(source)
    X, y = (
        np.concatenate(pair) for pair in [(data.X_train, data.X_test), (data.y_train, data.y_test)]
    )
    order = random_stream(seed).permutation(len(y))
    counts = {c: min(PER_CLASS, np.sum(data.y_train == c)) for c in np.unique(data.y_train)}
    train = np.concatenate([order[y[order] == c][:count] for c, count in counts.items()])
    test = np.setdiff1d(np.arange(len(data.y_train), len(y)), train)
    return Dataset(X[train], y[train], X[test], y[test])


def one_layer(method: str, value: float, seed: int, scale: Scale) -> Any:
    factor, fixed, searched, _ = METHODS[method]
    size = factor * (9 if scale.is_quick else N_MAPS)
    rbm = MixedNormRBM(size, group_size=1, penalty_strength=1.0).set_params(**fixed)
    model = PatchClassifier(rbm, stride=4, random_state=seed)
    model.set_params(n_patches=1000 if scale.is_quick else model.n_patches)
    if method == "k-means":
        return KMeansPatches(model, value)
    return model.set_params(**{f"rbm__{searched}": value})


def two_layers(name: str, seed: int, scale: Scale) -> Any:
    """The default model, or its like with as many maps in the first layer from single units."""
    first, second = default_layers()
    if name != TWO_LAYERS[0]:
        first.set_params(n_components=first.n_components // 4, group_size=1)
    for rbm in (first, second) if scale.is_quick else ():
        rbm.n_components //= 10
    model = PatchClassifier([first, second], random_state=seed)
    model.set_params(n_patches=1000 if scale.is_quick else model.n_patches)
    return KMeansPatches(model, CHOSEN["k-means"]) if name == TWO_LAYERS[2] else model


def left_out_accuracy(model: Any, unseen: Any) -> dict[str, Any]:
    return {"validation_accuracy": model.leave_one_out_accuracy_}


def scenes_tuning(plan: Plan) -> list[Run]:
    """Three trials for each method, judged by leave-one-out accuracy on the training part."""
    return [
        choice.run(
            "scenes-tuning",
            one_layer(choice.architecture, value, choice.seed, plan.scale),
            photographs,
            variant=str(value),
            notes={"value": value},
            tested=False,
            extra_measures=left_out_accuracy,
        )
        for choice in plan.whatever_the_rule(*METHODS)
        for value in METHODS[choice.architecture][3]
    ]


def scenes(plan: Plan) -> list[Run]:
    """The best trial of each method, and three models of two layers. Each seed is a split."""
    runs = []
    for choice in plan.whatever_the_rule(*METHODS, *TWO_LAYERS):
        name, seed = choice.architecture, choice.seed
        if name in METHODS:
            model = one_layer(name, CHOSEN[name], seed, plan.scale)
        else:
            model = two_layers(name, seed, plan.scale)
        runs.append(choice.run("scenes", model, partial(resplit, seed=seed)))
    return runs
