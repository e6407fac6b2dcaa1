"""What the reader decides about a table, how it says so, and how to overrule it."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from mnrbm import MixedNormRBM, load_dataset

pytestmark = pytest.mark.filterwarnings("error")
X = np.random.default_rng(0).integers(10, 99, (24, 3))
Y = ["low", "high", "high"] * 8
FRAME = pd.DataFrame(X, columns=["depth", "flow", "heat"]).assign(label=Y)


@pytest.fixture
def load(tmp_path):
    def load(table, written=None, **options):
        text = (
            table if isinstance(table, str) else table.to_csv(**{"index": False} | (written or {}))
        )
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return load_dataset(tmp_path / "t.csv", **options)

    return load


BARE = {"header": False}


def assert_whole(data, labels=Y):
    assert data.X_train.tolist() == X.tolist()
    assert (data.y_train if labels is None else data.y_train.tolist()) == labels


@pytest.mark.parametrize("names", ["400 410 420", "2021 2020 2019", "0 1 2", "450.5 532 650"])
@pytest.mark.parametrize("label", ["variety", None])
def test_a_header_of_numbers_is_found_and_announced(load, names, label):
    frame = pd.DataFrame(X / 100 if "." not in names else X, columns=names.split())
    frame = frame.assign(**{label: Y}) if label else frame
    if "." in names and not label:  # too little to go on
        with pytest.warns(UserWarning, match="may be a header.*header=True"):
            assert len(load(frame).X_train) == 25
        data = load(frame, header=True)
    else:
        with pytest.warns(UserWarning, match="table's header.*header=False"):
            data = load(frame)
    assert (data.feature_names, len(data.X_train)) == (names.split(), 24)
    assert len(load(frame, header=False).X_train) == 25


@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(6, 40), st.sampled_from([2, 5, 1000]))
def test_a_random_first_row_is_data(tmp_path_factory, seed, width, n_rows, levels):
    rows, path = (
        np.random.default_rng(seed).integers(0, levels, (n_rows, width)),
        tmp_path_factory.mktemp("t") / "t",
    )
    np.savetxt(path, rows / 4, delimiter=",")
    with warnings.catch_warnings(action="ignore"):
        assert len(load_dataset(path).X_train) == n_rows


def test_the_models_own_names_are_a_header_in_any_order(load):
    train = load(FRAME.set_axis(["0", "1", "2", "label"], axis=1))
    assert_whole(load(pd.DataFrame(X)[[2, 0, 1]], like=train), None)


def test_a_header_that_is_one_cell_short_stands_beside_row_names(load):
    rows = (f'"{7 * i % 100}" {a} {b} {c} "{y}"' for i, (a, b, c, y) in enumerate(FRAME.values))
    data = load('"depth" "flow" "heat" "state"\n' + "\n".join(rows))
    assert_whole(data)
    assert (data.feature_names, data.decisions["label"]) == (["depth", "flow", "heat"], "state")


def test_header_and_separator_can_be_given(load):
    text = "gain=1\n" * 150 + FRAME.to_csv(index=False, sep=":")
    data = load(text, header=150, separator=":")
    assert_whole(data)
    assert "header in row 151; separator ':'" in data.summary


IDENTIFIERS = {
    "sample_id": np.arange(24) * 37 % 101,
    "PatientID": [f"p{i}" for i in range(24)],
    "No": np.arange(100, 124),
    "index": np.arange(24)[::-1],
}


@pytest.mark.parametrize("name", IDENTIFIERS)
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_named_identifier_is_left_out_wherever_it_is(load, name, place):
    frame = FRAME.copy()
    frame.insert(place, name, IDENTIFIERS[name])
    data = load(frame)
    assert_whole(data)
    assert f"Left out: {name!r} (it names the rows)." in repr(data)


@pytest.mark.parametrize(
    "values", [np.arange(24), 1 + np.arange(24) * 5 % 24, [f"{i}.png" for i in range(24)]]
)
@pytest.mark.parametrize("written", [{}, BARE])
@pytest.mark.parametrize("place", [0, 2])
def test_an_identifier_under_any_name_or_none_is_left_out_with_a_warning(
    load, values, written, place
):
    frame = FRAME.copy()
    frame.insert(place, "specimen", values)
    with pytest.warns(UserWarning, match="is left out.*columns=':'"):
        train = load(frame, written)
    assert_whole(train)
    like = json.loads(json.dumps(train.preparation))
    for columns in frame, FRAME:
        assert_whole(load(columns, written, like=like))
        assert_whole(load(columns.drop(columns="label"), written, like=like), None)


def test_a_doubtful_column_stays_and_the_user_has_the_last_word(load):
    years = FRAME.assign(year=np.arange(2000, 2024), step=np.arange(24))
    with pytest.warns(UserWarning, match="ignore='year'"):
        assert load(years, ignore="step").feature_names[-1] == "year"
    assert_whole(load(years, ignore=["YEAR", -1]))
    assert_whole(load(years, columns="0:2,heat"))
    assert load(years, columns=":").X_train.shape == (24, 5)


def test_a_measurement_called_no_is_a_feature(load):
    frame = FRAME.assign(NO=np.random.default_rng(0).permutation(900)[:24])
    assert load(frame).feature_names == ["depth", "flow", "heat", "NO"]


def test_amounts_that_all_differ_are_no_identifier(load):
    with pytest.raises(ValueError, match="'0.5 kg' is not a number"):
        load(FRAME.assign(price=[f"{i}.5 kg" for i in range(24)]))


def test_one_hot_labels(load):
    block = pd.get_dummies(list("abc" * 8), dtype=int)
    frame = pd.concat([FRAME.drop(columns="label"), block], axis=1)
    with pytest.warns(UserWarning, match=r"one-hot.*label=\[3, 4, 5\]"):
        load(frame, BARE, label=-1)
    assert_whole(load(frame, BARE, label="-3:"), [0, 1, 2] * 8)
    train = load(frame, label=["a", "b", "c"])
    for data in train, load(frame, like=train), load(frame, BARE, like=train):
        assert_whole(data, list("abc" * 8))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1.234,5|950", [1234.5, 950]),
        ("1,234.5|950", [1234.5, 950]),
        ("1.234.567|1.234", [1234567, 1234]),
        ("1\u202f234,5|−2", [1234.5, -2]),
        ("1'234.5|0.25", [1234.5, 0.25]),
        ("1.234|0.950", [1.234, 0.95]),
        ("1,234|0,95", [1.234, 0.95]),
    ],
)
def test_marks_that_leave_no_doubt(load, cells, values):
    text = "price;n\n" + "".join(f"{cell};7\n" for cell in cells.split("|"))
    assert load(text).X_train[:, 0].tolist() == values


@pytest.mark.parametrize("above", [0, 300])
def test_a_mark_that_may_be_either_is_asked_about_and_remembered(load, above):
    text = "price;n\n" + "950;7\n" * above + "1.234;7\n950;7\n"
    with pytest.warns(UserWarning, match="decimal='.' or thousands='.'"):
        assert load(text).X_train[above, 0] == 1.234
    assert load(text, decimal=".").X_train[above, 0] == 1.234
    train = load(text, thousands=".")
    assert train.X_train[above, 0] == load(text, like=train).X_train[above, 0] == 1234


def test_libsvm_whose_first_feature_is_never_set(load):
    def written(**options):
        dump_svmlight_file(
            np.c_[np.zeros(24), X], np.arange(24) % 2, text := io.BytesIO(), **options
        )
        return text.getvalue().decode()

    for data in load(written(comment="made up")), load(written(), first_index=0):
        assert data.X_train.tolist() == np.c_[np.zeros(24), X].tolist()
    with pytest.warns(UserWarning, match="first_index=0"):
        load(written(), n_features=4)
    assert load(written(), n_features=3).X_train.tolist() == X.tolist()  # 0 to 3 would be too many


@pytest.mark.parametrize("written", [{}, BARE])
@pytest.mark.parametrize("width", [63, 65, 100])
def test_a_table_of_another_width_is_refused(load, written, width):
    pixels = pd.DataFrame(load_dataset("digits").X_train[:24] / 16).add_prefix("s")
    train = load(pixels.assign(label=Y))
    assert train.image_shape == (8, 8)
    other = pd.DataFrame(np.random.default_rng(0).random((9, width))).add_prefix("s")
    with pytest.raises(
        ValueError, match="training table|training rows had 64|an image and a label"
    ):
        load(other, written, like=train)


def test_images_of_another_size_are_resized_when_their_shape_is_given(load, mnist):
    digits, new = load_dataset("digits"), pd.DataFrame(mnist.X_test[:5])
    assert load(new, BARE, like=digits, image_shape=28).X_train.shape == (5, 64)


def test_a_square_number_of_measurements_is_no_image(load):
    assert load(pd.DataFrame(np.random.default_rng(0).random((24, 64))), BARE).image_shape is None


def test_a_column_too_many_or_too_few_is_not_mistaken_for_the_label(load):
    numbered = FRAME.assign(label=np.arange(24) % 3)
    train = load(numbered, BARE, label=-1)
    with pytest.raises(ValueError, match="4 values, but the training rows had 3"):
        load(numbered.assign(label=X[:, 0] + 1), BARE, like=train)
    with pytest.raises(ValueError, match="holds labels, so a feature is missing"):
        load(numbered.drop(columns="flow"), BARE, like=train)


def test_many_decimals_are_a_regression_target(load):
    target = np.linspace(0.01, 3, 24)
    data = load(FRAME.assign(label=target), {"sep": ";", "decimal": ","})
    assert data.y_train == pytest.approx(target) and "a regression target" in data.summary
    assert load(FRAME.assign(label=1.0)[:2], like=data).y_train.dtype == float
    assert load(FRAME.assign(label=target), label_type="str").y_train.dtype.kind == "U"
    assert load(FRAME.assign(label=[0.5, 1.5] * 12)).y_train.tolist() == ["0.5", "1.5"] * 12
    with pytest.warns(UserWarning, match="label_type='float'"):
        load(FRAME.assign(label=np.arange(24) * 7))
    assert load(FRAME, label=["flow", "heat"], ignore="label").y_train.tolist() == X[:, 1:].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"header": "yes"},
        {"decimal": ";"},
        {"separator": "ab"},
        {"ignore": 1.5},
        {"first_index": 2},
        {"label": True},
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(load, options):
    with pytest.raises(ValueError, match=f"{[*options][0]} must be"):
        load(FRAME, **options)


def test_a_series_that_drifts_from_an_even_start_has_no_header(load):
    rows = np.array([2.0, 4, 6, 8]) * 1.1 ** np.arange(24)[:, None] ** np.array([1, 0.9, 0.8, 0.7])
    assert load(pd.DataFrame(rows), BARE).X_train == pytest.approx(rows)


def test_a_long_count_is_a_header_even_above_small_answers(load):
    answers = np.random.default_rng(0).integers(0, 6, (24, 6))
    with pytest.warns(UserWarning, match="table's header"):
        assert load(pd.DataFrame(answers)).X_train.tolist() == answers.tolist()


def test_a_header_whose_last_cell_is_empty_is_not_lost(load):
    with pytest.warns(UserWarning, match="table's header"):
        data = load(FRAME.assign(depth=X[:, 0] / 4).rename(columns={"label": ""}))
    assert (data.feature_names, data.y_train.tolist()) == (["depth", "flow", "heat"], Y)


@pytest.mark.parametrize("separator", ", ")
def test_three_decimals_throughout_are_no_thousands(load, separator):
    data = load(pd.DataFrame(X / 8), {"sep": separator, "float_format": "%.3f"} | BARE)
    assert data.X_train.tolist() == (X / 8).tolist()


@pytest.mark.parametrize("words", [["True", "False"], ["TRUE", "FALSE"]])
def test_true_and_false_are_labels_as_other_words_are(load, words):
    frame = FRAME.assign(label=words * 12)
    assert_whole(load(frame, BARE), words * 12)
    frame = frame[["depth", "label", "flow", "heat"]]
    assert_whole(load(frame, BARE, like=load(frame)), words * 12)


def test_amounts_are_no_labels(load):
    with pytest.raises(ValueError, match="'5 m' is not a number"):
        load(FRAME.drop(columns="label").assign(share=[f"{5 + i % 12} m" for i in range(24)]))
    data = load(FRAME.drop(columns="label").assign(deck=["1st", "2nd"] * 12))
    assert data.y_train is None and "text in 'deck'" in data.summary


def test_a_column_of_missing_values_is_no_identifier():
    data = load_dataset(FRAME.assign(rain=np.nan))
    assert data.feature_names[-1] == "rain" and np.isnan(data.X_train[:, -1]).all()


@pytest.mark.parametrize("written", [{}, BARE])
def test_labels_that_come_after_unlabelled_rows_are_remembered(load, written):
    unlabelled = load(FRAME.drop(columns="label"), written)
    frame = FRAME.drop(columns="label").assign(kind=[0, 1] * 12)
    labelled = load(frame, written, like=unlabelled, label=-1)
    assert_whole(load(frame, written, like=labelled), [0, 1] * 12)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y %H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_dates_that_all_differ_are_a_feature_that_a_model_reads_as_dates(load, form):
    data = load(FRAME.assign(day=pd.date_range("2020-01-20", periods=24, freq="9D").strftime(form)))
    column = MixedNormRBM(2, n_iter=0).fit(data.X_train).columns_[-1]
    assert data.feature_names[-1] == "day" and column["time"]["format"] == form
