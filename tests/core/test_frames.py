"""Data frames in, and with scikit-learn's pandas output also out, give what arrays give."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mnrbm
from mnrbm import DBN, DBNClassifier, MixedNormRBM, inpaint, load, plots, sample, save
from mnrbm.experiments import read_results, run_study

pytestmark = pytest.mark.filterwarnings("error")

NAMES = list("abcdefghi")
ROWS = np.random.default_rng(0).random((30, 9)).round(2)
FRAME = pd.DataFrame(ROWS, index=range(130, 100, -1), columns=NAMES)
LABELS = pd.Series(np.where(ROWS[:, 0] > 0.5, "high", "low"), index=FRAME.index)
RBM = MixedNormRBM(6, group_size=3, n_iter=2, weight_scale=1, visible="binary", random_state=0)
MODELS = {
    "rbm": RBM,
    "dbn": DBN([6, 4], rbm=RBM, random_state=0),
    "classifier": DBNClassifier([6, 4], rbm=RBM, n_iter=0, n_top_iter=0, random_state=0),
}
NORM = mnrbm.MixedNorm([[0, 1, 2], [2, 3]], 6)


def drawn(plot, *arguments):
    ax = plot(*arguments)
    ax.figure.canvas.draw()
    pixels = np.array(ax.figure.canvas.buffer_rgba())
    plt.close(ax.figure)
    return pixels


def rng():
    return np.random.default_rng(0)


def chains(sampler, m, X):
    return sampler.run(X.astype(float), None, m.parameters(), m.encoder_.units(), rng())[0]


FOR_ALL = {
    "sample": lambda m, X, y: sample(m, 3, n_steps=2, random_state=0),
    "sample from": lambda m, X, y: sample(m, start=X, n_steps=2, random_state=0),
    "inpaint": lambda m, X, y: inpaint(m, X, X > 0.8, n_steps=2, random_state=0),
    "validation": lambda m, X, y: (
        m.fit(X, validation_data=X).components_
        if isinstance(m, MixedNormRBM)
        else m.fit(X, y, validation_data=(X, y))._hidden_layers()[0][0]
    ),
    "filters": lambda m, X, y: drawn(plots.filters, m),
}
FOR_TRANSFORMERS = {
    "transform": lambda m, X, y: m.transform(X),
    "fit_transform": lambda m, X, y: m.fit_transform(X),
    "inverse_transform": lambda m, X, y: m.inverse_transform(m.transform(X)),
    "pipeline": lambda m, X, y: make_pipeline(m, LogisticRegression()).fit(X, y).predict_proba(X),
}
CALLS = {
    "rbm": FOR_ALL
    | FOR_TRANSFORMERS
    | {
        "partial_fit": lambda m, X, y: m.partial_fit(X).components_,
        "gibbs": lambda m, X, y: m.gibbs(X),
        "free_energy": lambda m, X, y: m.free_energy(X),
        "score_samples": lambda m, X, y: m.score_samples(X),
        "score": lambda m, X, y: m.score(X),
        "log_partition": lambda m, X, y: mnrbm.log_partition(m, "ais", n_steps=2, random_state=0),
        "mean_activation": lambda m, X, y: mnrbm.mean_activation(m.transform(X)),
        "hoyer_sparsity": lambda m, X, y: mnrbm.hoyer_sparsity(m.transform(X)),
        "active_groups": lambda m, X, y: mnrbm.active_groups(m.transform(X), m.groups_),
        "norms": lambda m, X, y: NORM.norms(m.transform(X)),
        "value": lambda m, X, y: NORM.value(m.transform(X)),
        "gradient": lambda m, X, y: NORM.gradient(m.transform(X)),
        "check_gradient": lambda m, X, y: mnrbm.check_gradient(NORM, m.transform(X)) < 1e-5,
        "target value": lambda m, X, y: mnrbm.TargetSparsity().value(m.transform(X)),
        "target gradient": lambda m, X, y: mnrbm.TargetSparsity().gradient(m.transform(X)),
        "mean": lambda m, X, y: mnrbm.BinaryUnits().mean(m.transform(X), m.parameters()),
        "draw": lambda m, X, y: mnrbm.BinaryUnits().draw(X, rng()),
        "energy": lambda m, X, y: mnrbm.BinaryUnits().energy(X, m.parameters()),
        "fresh": lambda m, X, y: chains(mnrbm.FreshChains(), m, X),
        "persistent": lambda m, X, y: chains(mnrbm.PersistentChains(), m, X),
        "images": lambda m, X, y: drawn(plots.images, X),
        "rows as filters": lambda m, X, y: drawn(plots.filters, X),
        "activations": lambda m, X, y: drawn(plots.activations, m.transform(X)),
    },
    "dbn": FOR_ALL | FOR_TRANSFORMERS | {"layer": lambda m, X, y: m.transform(X, layer=0)},
    "classifier": FOR_ALL
    | {
        "predict": lambda m, X, y: m.predict(X) == "low",
        "predict_proba": lambda m, X, y: m.predict_proba(X),
        "predict_log_proba": lambda m, X, y: m.predict_log_proba(X),
        "score": lambda m, X, y: m.score(X, y),
        "early": lambda m, X, y: m.set_params(early_stopping=True, n_iter=1).fit(X, y).coefs_[0],
        "pretrained": lambda m, X, y: m.set_params(pretrained=m.dbn_).fit(X, y).predict_proba(X),
        "mistakes": lambda m, X, y: drawn(plots.mistakes, m, X, y),
        "confusion": lambda m, X, y: drawn(plots.confusion, y, m.predict(X)),
    },
}


@pytest.mark.parametrize(("name", "call"), [(name, call) for name in CALLS for call in CALLS[name]])
@pytest.mark.slow
def test_frames_give_what_arrays_give(name, call):
    def result(X, y, output=None):
        model = clone(MODELS[name])
        for part in model, getattr(model, "rbm", None):
            if hasattr(part, "set_output"):
                part.set_output(transform=output)
        return np.asarray(CALLS[name][call](model.fit(X, y), X, y), dtype=float)

    expected = result(ROWS, LABELS.to_numpy())
    found = [result(FRAME, LABELS), result(FRAME.convert_dtypes(), LABELS, "pandas")]
    with config_context(transform_output="pandas"):
        found += [result(FRAME, LABELS.astype("category")), result(ROWS, LABELS.to_numpy())]
    for each in found:
        np.testing.assert_allclose(each, expected, rtol=1e-5, atol=1e-6)


def test_a_history_can_be_drawn_from_a_frame():
    history = clone(MODELS["classifier"]).set_params(n_iter=2).fit(FRAME, LABELS).history_
    for key in "loss", "reconstruction_error":
        expected = drawn(plots.learning_curve, history, key)
        assert (drawn(plots.learning_curve, pd.DataFrame(history), key) == expected).all()


@pytest.mark.parametrize("name", ["rbm", "dbn"])
def test_the_output_setting_alone_decides_the_container(name):
    model = clone(MODELS[name]).fit(FRAME)

    def results():
        codes = pd.DataFrame(model.transform(FRAME), FRAME.index)
        return model.inverse_transform(codes), inpaint(model, FRAME, FRAME > 0.8, n_steps=2)

    assert {type(rows) for rows in (*results(), sample(model, n_steps=2))} == {np.ndarray}
    model.set_output(transform="pandas")
    assert list(sample(model, n_steps=2)) == NAMES
    for rows in results():
        assert list(rows) == NAMES and rows.index.equals(FRAME.index)
    codes = model.transform(FRAME)
    assert model.inverse_transform(codes.iloc[:, ::-1]).equals(model.inverse_transform(codes))
    with config_context(transform_output="pandas"):
        assert type(model.set_output(transform="default").transform(FRAME)) is np.ndarray


def test_each_layer_has_its_own_names():
    model = clone(MODELS["dbn"]).set_output(transform="pandas").fit(FRAME)
    assert list(model.transform(FRAME, 0)) == [f"dbn{j}" for j in range(6)]
    assert list(model.transform(FRAME)) == list(model.get_feature_names_out())
    assert model.transform(FRAME, 0).index.equals(FRAME.index)


@pytest.fixture(params=["frame", "file"])
def named(request, tmp_path):
    """An RBM that knows its columns' names, in either of the two ways."""
    model = clone(RBM).set_params(input_range="per-feature")
    if request.param == "frame":
        return model.fit(FRAME)
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    data = mnrbm.load_dataset(tmp_path / "rows.csv")
    save(model.fit(data.X_train), tmp_path / "model.npz", preparation=data)
    return load(tmp_path / "model.npz")


def test_inpaint_matches_columns_and_mask_by_name(named):
    def filled(X, mask):
        return inpaint(named, X, mask, n_steps=4, random_state=0)

    named.set_output(transform="pandas")
    mask, order = FRAME > 0.7, NAMES[2:] + NAMES[:2]
    expected, damaged = filled(FRAME, mask), FRAME[order].convert_dtypes().mask(mask)
    for given in mask, mask[order].to_numpy(), mask.iloc[::-1, ::-1], damaged.isna():
        pd.testing.assert_frame_equal(filled(damaged, given), expected[order])
    assert (filled(ROWS, mask[order]).to_numpy() == expected.to_numpy()).all()
    row = mask.iloc[0]
    assert filled(FRAME[order], row[::-1]).equals(filled(FRAME, row.to_numpy())[order])

    with pytest.raises(ValueError, match="X lacks the column 'a'"):
        filled(FRAME.rename(columns={"a": "z"}), mask.to_numpy())
    with pytest.raises(ValueError, match="mask has a column too many, 'z'"):
        filled(FRAME, mask.assign(z=True))
    with pytest.warns(UserWarning, match="taken in their order"):
        filled(FRAME.add_prefix("other "), mask.to_numpy())


@pytest.mark.parametrize("named", ["file"], indirect=True)
def test_a_model_of_a_file_matches_a_frame_by_name(named):
    np.testing.assert_allclose(named.transform(FRAME.iloc[:, ::-1]), named.transform(ROWS))


def test_checkpoints_and_studies_take_frames(tmp_path):
    def study(X, y, out):
        models = MODELS | {"pipeline": make_pipeline(RBM, LogisticRegression())}
        table = run_study(models, {"table": (X, y, X, y)}, out=tmp_path / out)
        assert len(read_results(tmp_path / out)) == 4 and table["error"].isna().all()
        return table[["test_accuracy", "layers"]]

    expected = study(ROWS, LABELS.to_numpy(), "arrays")
    with config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(study(FRAME, LABELS, "frames"), expected)
        for _ in range(2):
            model = mnrbm.fit_resumable(clone(MODELS["dbn"]), FRAME, None, tmp_path / "c")
        assert load(tmp_path / "c").transform(FRAME, 0).equals(model.transform(FRAME, 0))
