"""Workbooks, Parquet, MATLAB, ARFF, data frames and pipes give what a CSV file gives."""

import gzip
import io
import os
import sys
import threading
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from mnrbm import load_dataset
from mnrbm.io import limits

pytestmark = pytest.mark.filterwarnings("error")
X = np.array([[1.234, -2], [1.759, 3], [4.125, 5.5], [7.001, 0]])
Y = ["007", "café", "007", "NA"]
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(label=Y)
ARFF = """% made up
@RELATION r
@attribute a numeric
@attribute b real
@attribute kind {007,café,NA}
@data
"""
CELLS = np.array(Y, object)
WRITERS = {
    "t.xlsx": lambda path: FRAME.to_excel(path),
    "offset.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=3, startcol=2),
    "titled.xlsx": lambda path: pd.DataFrame(
        [["Title", None, None], [*FRAME], *FRAME.values]
    ).to_excel(path, index=False, header=False),
    "bytes.parquet": lambda path: FRAME.assign(label=[y.encode() for y in Y]).to_parquet(path),
    "t.parquet": lambda path: (
        FRAME.set_axis([5, 1, 8, 2]).astype({"label": "category"}).to_parquet(path)
    ),
    "t.arff": lambda path: path.write_text(ARFF + FRAME.to_csv(index=False, header=False), "utf-8"),
    "t.mat": lambda path: savemat(path, {"X": X, "y": CELLS}, do_compression=True),
    "by-column.mat": lambda path: savemat(path, {"data": X.T, "label": np.array(Y)}),
    "sparse.mat": lambda path: savemat(path, {"fea": sparse.csc_array(X), "gnd": CELLS[:, None]}),
    "t.npz": lambda path: np.savez(path, X=X, y=Y),
    "t.csv": lambda path: FRAME.to_csv(path, index=False),
}


def assert_whole(data):
    assert (data.X_train.tolist(), data.y_train.tolist()) == (X.tolist(), Y)


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_from_a_file_packed_or_from_standard_input(tmp_path, monkeypatch, name):
    WRITERS[name](path := tmp_path / name)
    assert_whole(load_dataset(path))
    (packed := tmp_path / f"{name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert_whole(load_dataset(packed))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(path.read_bytes())))
    assert_whole(load_dataset("-"))


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "t.csv"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.55])
def test_a_file_that_is_cut_short_gets_one_line(tmp_path, name, kept):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=rf"\A.*{name}: .*\Z"):
        load_dataset(path)


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(FRAME.to_csv(), "utf-8"), daemon=True).start()
    assert_whole(load_dataset(pipe))


def test_a_data_frame_is_a_table():
    train = load_dataset(FRAME.convert_dtypes().assign(id=list("wxyz")))
    assert_whole(train)
    assert_whole(load_dataset(FRAME[["label", "b", "a"]], like=train))
    holed = load_dataset(FRAME.assign(a=[1, None, 2, 3]).convert_dtypes())
    np.testing.assert_array_equal(holed.X_train[:, 0], [1, np.nan, 2, 3])


def test_no_sheet_is_passed_over_in_silence(tmp_path):
    def workbook(**sheets):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False)
        return tmp_path / "t.xlsx"

    data = load_dataset(workbook(Blank=pd.DataFrame(), Test=FRAME[["b", "a"]][:2], Training=FRAME))
    assert_whole(data)
    assert data.X_test.tolist() == X[:2].tolist()
    with pytest.warns(UserWarning, match="sheet='May'"):
        load_dataset(path := workbook(April=FRAME[:2], May=FRAME))
    assert_whole(load_dataset(path, sheet="May"))
    with pytest.raises(ValueError, match="'April', 'May'"):
        load_dataset(path, sheet="June")


def test_no_array_is_passed_over_in_silence(tmp_path):
    np.savez(path := tmp_path / "t.npz", Xtr=X, ytr=Y, X_val=X[:2], y_val=Y[:2], weights=X)
    with pytest.warns(UserWarning) as caught:
        assert load_dataset(path).y_test.tolist() == Y[:2]
    assert "'weights'" in str(caught[0].message) and "is the test part" in str(caught[1].message)
    np.savez(path, spectra=X, kinds=Y)
    assert_whole(load_dataset(path, columns="spectra", label="kinds"))
    np.savez(path, X=X, y=Y)
    assert load_dataset(path, label=False).summary.endswith("array 'X'; no labels.")
    with pytest.raises(ValueError, match="ignore= chooses columns"):
        load_dataset(path, ignore=0)


def test_one_hot_labels_may_have_more_classes_than_rows(tmp_path):
    savemat(path := tmp_path / "t.mat", {"X": X, "y": np.eye(6)[[5, 0, 2, 2]]})
    assert load_dataset(path).y_train.tolist() == [5, 0, 2, 2]


@pytest.mark.parametrize(
    ("name", "module"), [("t.xlsx", "openpyxl"), ("t.parquet", "pyarrow.parquet")]
)
def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch, name, module):
    WRITERS[name](tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {module.split('.')[0]}"):
        load_dataset(tmp_path / name)


def far_apart(path):
    book = openpyxl.Workbook()
    for row in range(1, 200):
        book.active.cell(row, 16384, 1)
    book.save(path)


ZEROS = np.zeros((2**21, 1))
TOO_LARGE = {
    "bomb.xlsx": (far_apart, "bomb"),
    "bomb.parquet": (lambda path: pd.DataFrame({"a": ZEROS[:, 0]}).to_parquet(path), "bomb"),
    "doubles.parquet": (
        lambda path: pd.DataFrame(ZEROS[: 2**19]).add_prefix("a").to_parquet(path),
        "bomb",
    ),
    "lists.parquet": (lambda path: pd.DataFrame({"a": [ZEROS[:, 0]]}).to_parquet(path), "bomb"),
    "texts.parquet": (
        lambda path: pd.DataFrame({"a": ["x" * 999] * 9999}).to_parquet(path),
        "bomb",
    ),
    "bomb.mat": (lambda path: savemat(path, {"X": ZEROS}, do_compression=True), "bomb"),
    "sparse.mat": (lambda path: savemat(path, {"X": sparse.csc_array((10**9, 99))}), "limit"),
    "wide.csv": (lambda path: path.write_text("1,2\n" * 200 + "1," * 10**6 + "1"), "limit"),
    "ragged.csv": (lambda path: path.write_text("1,2\n" * 10**4 + "1," * 10**5 * 9 + "1"), "limit"),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_the_limits_hold_for_each_format(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 2**20)
    write, message = TOO_LARGE[name]
    write(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        load_dataset(tmp_path / name)


def written(tmp_path, text, name="t"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def test_what_a_file_declares_as_categories_stays_words(tmp_path):
    codes = pd.DataFrame({"code": ["01", "2", "NA", None], "size": [1.5, 2, 3, 4]})
    codes.to_parquet(tmp_path / "t.parquet")
    arff = "@relation r\n@attribute code {01,2,NA}\n@attribute size real\n@data\n"
    arff = written(tmp_path, arff + "01,1.5\n2,2\nNA,3\n?,4\n")
    for source in codes.astype({"code": "category"}), tmp_path / "t.parquet", arff:
        *words, hole = load_dataset(source, label=False).X_train[:, 0]
        assert words == ["01", "2", "NA"] and np.isnan(hole)


def test_arff_with_quotes_weights_and_sparse_rows(tmp_path):
    text = """@relation 'a b'
@attribute "the size" numeric % in metres
@attribute 'it\\'s' {x,'y, z'}
@attribute kind {no,yes}
@data
1,x,no
2 , 'y, z' , "yes", {2.5}
{0 3, 2 yes}
"""
    data = load_dataset(written(tmp_path, text))
    assert data.feature_names == ["the size", "it's"] and data.sample_weight.tolist() == [1, 2.5, 1]
    assert data.X_train.tolist() == [[1, "x"], [2, "y, z"], [3, "x"]]
    assert data.y_train.tolist() == ["no", "yes", "yes"]
    with pytest.raises(ValueError, match="line 9 .*2 values, not 3"):
        load_dataset(written(tmp_path, text + "4,x\n"))


def test_a_column_of_lists_becomes_a_column_for_each_place(tmp_path):
    pd.DataFrame({"v": X.tolist(), "label": Y}).to_parquet(path := tmp_path / "t.parquet")
    assert_whole(data := load_dataset(path))
    assert data.feature_names == ["v[0]", "v[1]"]
    pd.DataFrame({"v": [[1], [2, 3]]}).to_parquet(path)
    with pytest.raises(ValueError, match="'v' holds .* lists of unequal length"):
        load_dataset(path)


def test_several_labels_on_a_libsvm_line_are_refused(tmp_path):
    with pytest.raises(ValueError, match="line 2 has several labels"):
        load_dataset(written(tmp_path, "1 1:1 2:2\n1,2 1:3 2:4\n"))


def test_a_hidden_sheet_and_a_formula_with_no_value(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["lookup", 1])
    shown = book.create_sheet("Data")
    for row in [*FRAME], *FRAME.values.tolist():
        shown.append(row)
    book.active, book.worksheets[0].sheet_state = 1, "hidden"
    book.save(path)
    assert_whole(load_dataset(path))
    shown["B3"] = "=A3*2"
    book.save(path)
    with pytest.raises(ValueError, match="B3 is a formula with no saved value"):
        load_dataset(path)


def test_aligned_sequences(tmp_path):
    data = load_dataset(written(tmp_path, ">one a\nAC-\nN\n\n>two\nac.d\n"))
    assert ["".join(row) for row in data.X_train] == ["AC-N", "AC-D"]
    assert data.row_names == ["one a", "two"] and data.y_train is None
    with pytest.raises(ValueError, match="not aligned: 'two' has 3 letters"):
        load_dataset(written(tmp_path, ">one\nACDE\n>two\nACD\n"))


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("heading", ["", "kind\n"])
def test_a_sparse_matrix_with_labels_of_their_own(tmp_path, form, heading):
    sparse.save_npz(path := tmp_path / "t.npz", form(X))
    data = load_dataset(path, labels=written(tmp_path, heading + "\r\n".join(Y) + "\n\n"))
    assert (data.X_train.toarray().tolist(), data.y_train.tolist()) == (X.tolist(), Y)
    with pytest.raises(ValueError, match="3 labels, but there are 4 rows"):
        load_dataset(path, labels=written(tmp_path, "a\nb\nc\n"))


def test_a_separator_of_two_signs(tmp_path):
    text = FRAME.to_csv(index=False).replace(",", "::")
    assert_whole(load_dataset(written(tmp_path, text), separator="::"))


def test_amounts_with_a_no_break_space_are_no_identifier(tmp_path):
    text = "amount;n\n" + "".join(f"{i}\xa0966,1;7\n" for i in range(1, 9))
    assert load_dataset(written(tmp_path, text)).X_train[:2, 0].tolist() == [1966.1, 2966.1]


def test_a_table_with_no_features_says_why(tmp_path):
    with pytest.raises(ValueError, match="no columns of features: 'id' is left out .*'label'"):
        load_dataset(written(tmp_path, "id,label\n1,a\n2,b\n"))
