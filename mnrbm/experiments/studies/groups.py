"""What groups are good for: the mixed norm's code against its rivals', frozen, on several tasks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale as standardised

from mnrbm.energy import Array
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.pruning import prune
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run
from mnrbm.experiments.scoring import Split
from mnrbm.experiments.studies.paper import digits, with_validation
from mnrbm.experiments.studies.plans import Choice, Plan
from mnrbm.groups.shapes import TargetSparsity
from mnrbm.overlap import MixedNorm, ring_groups

MIXED, PENALISED = "mixed norm", ("mixed norm", "L1", "target sparsity")
BY_K_MEANS = {"plain, k-means": "plain", "L1, k-means": "L1"}  # the same machines, pooled otherwise
METHODS = (*PENALISED, "plain", "PCA", *BY_K_MEANS)
N_UNITS, GROUP_SIZE = 200, 5
TARGETS, TARGET = (0.08, 0.16, 0.24), 0.16  # in the trials, as good as 0.24 and sparser
EPOCHS = {"usps": 40}  # it has an eighth of the rows of the others, which get 8
SIDE, SHIFT, NOISE = 28, 2, 0.3  # the noise is a standard deviation, relative to the ink's range
N_DRAWS = 10
TOTAL_VARIANCE = 50  # of every code, as a reader gets it: about that of MNIST's pixels in [0, 1]
READERS = {"nearest": KNeighborsClassifier(1), "linear": LogisticRegression(max_iter=1000)}
KEPT_SHARES, PRUNED_LABELS = (8, 4, 2, 1), 5_000  # one unit in so many is kept


def shifted(X: Array, rng: np.random.Generator) -> Array:
    """Each image moved by `SHIFT` pixels, in one of the eight directions."""
    corners = [at for at in product((0, SHIFT, 2 * SHIFT), repeat=2) if at != (SHIFT, SHIFT)]
    framed = np.pad(X.reshape(-1, SIDE, SIDE), [(0, 0), (SHIFT, SHIFT), (SHIFT, SHIFT)])
    pairs = zip(framed, rng.choice(corners, len(X)), strict=True)
    return np.array([image[i : i + SIDE, j : j + SIDE].ravel() for image, (i, j) in pairs])


def noisy(X: Array, rng: np.random.Generator) -> Array:
    """Each image with Gaussian noise, clipped to the range of the pixels."""
    return (X + NOISE * X.max() * rng.standard_normal(X.shape, np.float32)).clip(0, X.max())


def draw_labels(y: Array, n_labels: int, rng: np.random.Generator) -> Array:
    """So many rows, by number, with as many of each class."""
    order, classes = rng.permutation(len(y)), np.unique(y)
    return np.concatenate([order[y[order] == c][: n_labels // len(classes)] for c in classes])


def fitted_reader(name: str, code: Array, y: Array) -> Callable[[Array], Array]:
    """A classifier's `predict`. The code is scaled as a whole, so one regulariser suits all."""
    spread = np.sqrt(code.var(axis=0).sum() / TOTAL_VARIANCE) or 1
    mean = code.mean(axis=0)
    reader = clone(READERS[name]).fit((code - mean) / spread, y)
    return lambda other: reader.predict((other - mean) / spread)


def k_means_groups(p: Array, n_groups: int, seed: int) -> list[Array]:
    """Groups of units whose activations are correlated."""
    clusters = KMeans(n_groups, n_init=3, random_state=seed).fit_predict(standardised(p).T)
    return [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]


def poolers(method: str, code: Array, seed: int) -> dict[str, Callable[[Array], Array]]:
    """The ways in which a method's whole code is read: as it is, and at a fifth of its length."""
    n_units = code.shape[1]
    n_groups = n_units // GROUP_SIZE
    if method in BY_K_MEANS:
        groups: Any = k_means_groups(code[:10_000].astype(float), n_groups, seed)
        return {"pooled": MixedNorm(groups, n_units).norms}
    in_runs = MixedNorm(ring_groups(n_units, GROUP_SIZE), n_units).norms
    pooled = (lambda code: code[:, :n_groups]) if method == "PCA" else in_runs
    return {"whole": np.asarray, "pooled": pooled}


def few_labels(code: Array, y: Array, tests: dict[str, Array], seed: int) -> Iterator[Any]:
    """Each task's name and guesses. The test rows are dealt out among several draws of labels."""
    for n_labels, reader in product((100, 1_000), READERS):
        rng = random_stream(seed, n_labels)
        draws = [draw_labels(y, n_labels, rng) for _ in range(N_DRAWS)]
        readers = [fitted_reader(reader, code[rows], y[rows]) for rows in draws]
        for view in tests if n_labels == 1_000 else ["clean"]:
            guesses = np.empty(len(tests[view]), y.dtype)
            for first, predict in enumerate(readers):
                guesses[first::N_DRAWS] = predict(tests[view][first::N_DRAWS])
            yield f"{reader}_{n_labels}_{view}", guesses


def pruned(model: Any, split: Split, n_units: int, seed: int) -> Iterator[Any]:
    """The same for a linear reader of fewer units: whole groups, or the first components."""
    rows = draw_labels(split.y_train, PRUNED_LABELS, random_stream(seed, PRUNED_LABELS))
    for n_kept in (n_units // share for share in KEPT_SHARES):
        is_ordered = isinstance(model, PCA) or n_kept == n_units
        small = model if is_ordered else prune(model, split.X_train, n_kept)
        train, test = (small.transform(X)[:, :n_kept] for X in (split.X_train[rows], split.X))
        yield f"kept_{n_kept}", fitted_reader("linear", train, split.y_train[rows])(test)


def tasks(method: str, seed: int, model: Any, split: Split) -> dict[str, Array]:
    """For each task, which rows were right. All methods get the same labels, shifts and noise."""
    rng = random_stream(0)
    views = {"clean": split.X, "shifted": shifted(split.X, rng), "noisy": noisy(split.X, rng)}
    code, tests = model.transform(split.X_train), {v: model.transform(X) for v, X in views.items()}
    guesses: dict[str, Array] = {}
    for form, pool in poolers(method, code, seed).items():
        pooled = {view: pool(test) for view, test in tests.items()}
        guesses |= {
            f"{form}_{k}": v for k, v in few_labels(pool(code), split.y_train, pooled, seed)
        }
    if method not in BY_K_MEANS:
        guesses |= dict(pruned(model, split, code.shape[1], seed))
    return {task: guessed == split.y for task, guessed in guesses.items()}


def groups_run(study: str, choice: Choice, target: float) -> Run:
    """One method's code, learnt without labels."""
    name, method, seed = choice.dataset.partition("=")[0], choice.architecture, choice.seed
    n_units = 80 if choice.scale.is_quick else N_UNITS
    penalties: dict[str, dict[str, Any]] = {
        MIXED: {"target_activation": target, "group_size": GROUP_SIZE},
        "L1": {"target_activation": target},
        "target sparsity": {"target_activation": target, "penalty": TargetSparsity(target)},
        "plain": {"penalty_strength": 0.0},
    }
    if method == "PCA":
        model = PCA(n_units, svd_solver="covariance_eigh")
    else:
        settings: dict[str, Any] = {"group_size": 1, "n_iter": EPOCHS.get(name, 8)}
        settings |= penalties[BY_K_MEANS.get(method, method)]
        model = MixedNormRBM(n_units, random_state=seed, **settings)
    is_shared = method in BY_K_MEANS or method in BY_K_MEANS.values()
    scoring = partial(tasks, method, seed)
    return choice.run(study, model, digits, shared=is_shared, scoring=scoring, n_filters=0)


def groups_tuning(plan: Plan) -> list[Run]:
    """Each penalty at several mean activations, on a validation split."""
    runs = []
    for target, choice in product(TARGETS, plan.whatever_the_rule(*PENALISED)):
        run = groups_run("groups-tuning", choice, target)
        runs.append(with_validation(replace(run, variant=str(target)), tested=False))
    return runs


def groups(plan: Plan) -> list[Run]:
    """Every method, with the penalised ones at one mean activation."""
    return [groups_run("groups", choice, TARGET) for choice in plan.whatever_the_rule(*METHODS)]
