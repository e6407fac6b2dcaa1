"""Among scikit-learn's own tools."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from mnrbm import DBN, DBNClassifier, MixedNormRBM

RBM = MixedNormRBM(8, n_iter=3, random_state=0)
CLASSIFIER = DBNClassifier((8,), rbm=RBM, n_iter=1, n_top_iter=1, random_state=0)


def test_pipelines_and_searches(small):
    pipeline = make_pipeline(DBN((20,), random_state=0), LogisticRegression())
    search = GridSearchCV(pipeline, {"dbn__rbm__n_iter": [0, 60]}, cv=2).fit(*small)
    assert search.best_params_ == {"dbn__rbm__n_iter": 60} and pipeline[0].rbm is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix, pd.DataFrame])
def test_any_form_of_input_and_string_labels_give_one_model(small, form):
    X, y = small
    given = form(X).add_prefix("pixel") if form is pd.DataFrame else form(X)
    names = pd.Series([f"digit {label}" for label in y])
    model, expected = clone(CLASSIFIER).fit(given, names), clone(CLASSIFIER).fit(X / 255, y)
    assert (model.predict_proba(given) == expected.predict_proba(X / 255)).all()
    assert list(model.predict(given)) == [f"digit {label}" for label in expected.predict(X / 255)]
    assert np.allclose(model.dbn_.transform(given), expected.dbn_.transform(X / 255), 0, 1e-12)


def test_importing_the_package_loads_no_extras_and_no_plotting():
    code = (
        "import mnrbm, sys; print({'torch', 'dask', 'matplotlib', 'jupytext'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
