"""Small labelled tables of many shapes, on which the defaults are chosen and tested."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from mnrbm.energy import Array

Table = tuple[Array, Array]  # rows and labels


def narrow(n_rows: int = 4000, n_classes: int = 26) -> Table:
    """16 measurements. Each class is three clouds about a centre of its own."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(n_classes, 1, 16)) + 0.8 * rng.normal(size=(n_classes, 3, 16))
    y = np.arange(n_rows) % n_classes
    X = centres[y, rng.integers(3, size=n_rows)] + 1.1 * rng.normal(size=(n_rows, 16))
    return X @ (np.eye(16) + 0.25 * rng.normal(size=(16, 16))), y


def wide(n_rows: int = 300, n_columns: int = 3000, binary: bool = False) -> Table:
    """Many noisy views of ten factors, whose means differ between three classes."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 3
    factors = 0.8 * rng.normal(size=(3, 10))[y] + rng.normal(size=(n_rows, 10))
    X = factors @ rng.normal(size=(10, n_columns)) + 4 * rng.normal(size=(n_rows, n_columns))
    return 1.0 * (X > 2) if binary else X, y


def counts(n_rows: int = 1000, n_columns: int = 1000) -> Table:
    """How often each word comes in short texts on four topics."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(0, 0.5, (4, n_columns)) / np.arange(10, n_columns + 10)
    y = np.arange(n_rows) % 4
    return rng.poisson(10 * rates[y]), y


def rings(n_rows: int = 600) -> Table:
    """Two columns, and two classes that no straight line parts."""
    return datasets.make_circles(n_rows, noise=0.15, factor=0.5, random_state=0)


def one_wide_column() -> Table:
    """Ten columns that tell the class, beside one of noise that is eight times as wide."""
    X, y = datasets.make_classification(
        1000, 10, n_informative=6, n_redundant=2, n_classes=4, random_state=0
    )
    return np.column_stack([X, np.random.default_rng(0).uniform(-50, 50, len(X))]), y


def noisy(n_rows: int = 800) -> Table:
    """Eight columns, and labels drawn from a logistic model, so that many cannot be foretold."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 8))
    return X, 1 * (X @ np.linspace(0, 1, 8) > rng.logistic(size=n_rows))


def survey(n_rows: int = 1000) -> Table:
    """Numbers and text, with a tenth of the cells empty. The town decides which number matters."""
    rng = np.random.default_rng(0)
    numbers, town = rng.normal(size=(n_rows, 4)), rng.integers(4, size=n_rows)
    is_member = rng.random(n_rows) < 0.3
    y = 1 * (numbers[np.arange(n_rows), town] + is_member + 0.2 * rng.normal(size=n_rows) > 0.3)
    X = pd.DataFrame(numbers * [10, 5e3, 0.1, 1] + [40, 3e4, 1.7, 0], columns=[*"abcd"])
    X["town"] = np.array(["Aix", "Bern", "Cork", "Delft"])[town]
    X["member"] = np.where(is_member, "yes", "no")
    return X.mask(rng.random(X.shape) < 0.1), y


def digits(contrast: float = 1.0, extreme: float = 0.0) -> Table:
    """8 × 8 digits about mid-grey in [0, 1], with this fraction of their pixels black or white."""
    X, y = datasets.load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    X = 0.5 + contrast * (X / 16 - 0.5)
    return np.where(rng.random(X.shape) < extreme, rng.integers(2, size=X.shape), X), y


TABLES: dict[str, Callable[[], Table]] = {
    "iris": partial(datasets.load_iris, return_X_y=True),
    "wine": partial(datasets.load_wine, return_X_y=True),
    "breast cancer": partial(datasets.load_breast_cancer, return_X_y=True),
    "rings": rings,
    "noisy labels": noisy,
    "text and holes": survey,
    "one wide column": one_wide_column,
    "narrow": narrow,
    "small digits": digits,
    "faint digits": partial(digits, 0.1),
    "faint, with specks": partial(digits, 0.1, 0.002),
    "word counts": counts,
    "wide": wide,
    "wide, binary": partial(wide, binary=True),
    "moons": partial(datasets.make_moons, 600, noise=0.3, random_state=1),
    "shells": partial(
        datasets.make_gaussian_quantiles, n_samples=1200, n_features=5, random_state=1
    ),
    "few useful columns": partial(datasets.make_classification, 400, 100, random_state=1),
    "rare class": partial(
        datasets.make_classification, 1000, weights=[0.93], flip_y=0.05, random_state=1
    ),
}
REGRESSIONS: dict[str, Callable[[], Table]] = {
    "diabetes": partial(datasets.load_diabetes, return_X_y=True),
    "straight": partial(datasets.make_regression, 300, 50, noise=100, random_state=1),
    "Friedman 1": partial(datasets.make_friedman1, 1000, noise=1, random_state=1),
    "Friedman 3": partial(datasets.make_friedman3, 1000, noise=0.1, random_state=1),
}


def split(X: Array, y: Array) -> dict[str, Table]:
    """Half of the rows to train on, a quarter to choose settings by, and a quarter to report."""

    def halves(X: Array, y: Array) -> list[Array]:
        classes = y if y.dtype.kind == "i" else None
        return train_test_split(X, y, test_size=0.5, stratify=classes, random_state=0)

    X, X_rest, y, y_rest = halves(X, y)
    X_val, X_test, y_val, y_test = halves(X_rest, y_rest)
    return {"train": (X, y), "validation": (X_val, y_val), "test": (X_test, y_test)}
