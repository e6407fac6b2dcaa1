"""What a file declares, by its format or by its cells, reaches the model."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from mnrbm import MixedNormRBM, PatchFeatures, RBMImputer, load_dataset

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error", "ignore:.*flat")]
rng = np.random.default_rng(0)
STEPS = pd.to_timedelta(rng.permutation(40) * 90_061, "s")
START = pd.Timestamp("2024-03-01")
TIMES = {
    "UTC": START.tz_localize("UTC") + STEPS,
    "summer time": START.tz_localize("Europe/Berlin") + STEPS,
    "Z": (START + STEPS).strftime("%Y-%m-%dT%H:%M:%SZ"),
    "some fractions": START + STEPS / 2,
    "durations": STEPS,
    "stopwatch": [f"{k}:{k:02}:07" for k in STEPS.days],
    "ISO durations": [step.isoformat() for step in STEPS],
}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, name="t.csv", **options):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)
    return load_dataset(name, **options)


@pytest.mark.parametrize("kind", TIMES)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_time_is_a_measurement(kind, suffix):
    frame = pd.DataFrame({"when": TIMES[kind], "a": STEPS.days + 0.5})
    getattr(frame, f"to_{suffix}")(f"t.{suffix}", index=False)
    data = load_dataset(f"t.{suffix}")
    assert data.y_train is None and data.feature_names == ["when", "a"]
    rbm = MixedNormRBM(2, n_iter=1).fit(data.X_train)
    assert np.corrcoef(rbm._rows(data.X_train).states(float).T)[0, -1] > 0.99


@pytest.mark.parametrize("zone", ["Z", "+05:30"])
def test_a_filled_time_is_written_as_its_column_is(zone):
    cells = pd.Series((START + STEPS).strftime(f"%Y-%m-%dT%H:%M:%S{zone}"))
    X = pd.DataFrame({"when": cells.mask(cells.index == 3), "a": STEPS.days})
    filled = RBMImputer(MixedNormRBM(2, n_iter=1)).set_output(transform="pandas").fit_transform(X)
    assert filled.when[3].endswith(zone) and cells.min() < filled.when[3] < cells.max()


@pytest.mark.parametrize("codes", [["02139", "10001"], ["02139", 10001], ["94305", "10001"]])
def test_digits_that_a_workbook_holds_as_text_stay_text(codes):
    pd.DataFrame({"zip": codes * 3, "a": rng.random(6)}).to_excel("t.xlsx", index=False)
    assert load_dataset("t.xlsx").X_train[:2, 0].tolist() == [*map(str, codes)]


@pytest.mark.parametrize("form", ["${}", "{} €", "{}%", '"${:,}"'])
@pytest.mark.parametrize("n_rows", [4, 30])
def test_amounts_in_one_unit_are_numbers(form, n_rows):
    values = 1250.5 + 3.25 * np.arange(n_rows)
    rows = "".join(f"{form.format(v)},{k % 3}\n" for k, v in enumerate(values.tolist()))
    assert np.array_equal(read("price,n\n" + rows).X_train[:, 0], values)


def test_amounts_can_be_a_target_and_two_currencies_are_refused():
    rows = "".join(f"{k % 3},${k}.5\n" for k in range(30))
    assert read("n,target\n" + rows).y_train.sum() == 450
    with pytest.raises(ValueError, match="not a number"):
        read("n,price\n" + rows + "1,€3\n")


BODY = "a,b,label\n" + "".join(f"{k % 4 + 1},{k}.5,{'xy'[k % 2]}\n" for k in range(8))


@pytest.mark.parametrize(
    "footer", ["20,32,Total", "20,32,", "20,32.001,Итого", "20,32,Sum\n2.5,4,Mean", ",32,total:"]
)
def test_rows_of_totals_are_no_data(footer):
    with pytest.warns(UserWarning, match="Row 10 .* sum up"):
        data = read(BODY + footer)
    assert np.array_equal(data.X_train, read(BODY).X_train) and set(data.y_train) == {"x", "y"}


@pytest.mark.parametrize("last", ["20,3,x", "9,9,total"])
def test_a_row_that_sums_nothing_up_is_data(last):
    assert len(read(BODY + last).X_train) == 9


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("table", [BODY, "colour,size,class\n" + "red,big,a\nblue,big,b\n" * 3])
def test_joined_tables_keep_one_header(table, mark):
    one, two = read(table), read(table + mark + table)
    assert two.feature_names == one.feature_names
    assert two.y_train.tolist() == 2 * one.y_train.tolist()


@pytest.mark.parametrize(
    "text",
    [
        ";a comment\n>a\nACGT\n; more\n>b\nAC-T\n",
        "# made by a script\n>a\nACGT\n>b\nAC~T\n",
        " >a\nACGT\n >b\nAC.T\n",
        "\ufeff>a\nACGT\n\ufeff>b\nac-t\n",
        ">a\n  1 AC\n  3 GT\n>b\nAC 2\n-T 4\n",
    ],
)
def test_fasta_as_it_is_found(text):
    data = read(text, "t.fa")
    assert [*map("".join, data.X_train)] == ["ACGT", "AC-T"] and data.row_names == ["a", "b"]


def test_fasta_of_digits():
    assert [*map("".join, read(">a\n0120\n>b\n01-2\n").X_train)] == ["0120", "01-2"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">a\nACGT\n>b\nAC#T\n", "'b' has '#' at position 3"),
        (">a\nAC1T\n>b\nACGT\n", "'a' has '1' at position 3"),
        (">a\nACGT>b\nACGT\n", "'a' has '>'"),
        (" 2 8\nalpha     ACGTACGT\nbeta      ACGTAC-T\n", "PHYLIP"),
        ("2 8\nalpha\nACGTACGT\nbeta\nACGTAC-T\n", "PHYLIP"),
        ("CLUSTAL W (1.83) multiple sequence alignment\n\na ACGT\nb AC-T\n", "Clustal"),
        ("#NEXUS\nbegin data;\n", "NEXUS"),
        ("@read1\nACGT\n+\nIIII\n", "FASTQ"),
        ("##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t5\n", "VCF"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"),
    ],
)
def test_other_text_is_refused_by_name(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, "t.txt")


def test_a_table_whose_header_starts_with_a_sign_is_no_fasta():
    assert read(">50K,age\n1,30.5\n0,41.5\n").X_train.shape == (2, 2)


@pytest.mark.parametrize(
    ("first", "last", "label"),
    [("class {a,b}", "lived {0,1}", "lived"), ("class {a,b}", "n real", "class")]
    + [("sex {a,b}", "rings real", None)],
)
def test_the_label_of_arff_is_last_or_named(first, last, label):
    head = f"@relation t\n@attribute {first}\n@attribute age real\n@attribute {last}\n@data\n"
    assert read(head + "a,1.5,0\nb,2.5,1\n", "t.arff").decisions["label"] == label


@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.parametrize("layout", ["cells", "last axis", "first axis"])
@pytest.mark.parametrize("n", [5, 30])
def test_matlab_stacks(layout, has_labels, n):
    images, cells = rng.integers(256, size=(n, 9, 9), dtype=np.uint8), np.empty(n, object)
    cells[:] = list(images)
    X = {"cells": cells, "last axis": np.moveaxis(images, 0, -1), "first axis": images}[layout]
    savemat("t.mat", {"images": X} | ({"labels": np.arange(n) % 3} if has_labels else {}))
    assert np.array_equal(load_dataset("t.mat").X_train, images.reshape(n, -1))


def test_sparse_files_stay_sparse():
    X = sparse.csr_matrix((np.ones(3000), (np.arange(3000), np.arange(3000) * 333)))
    dump_svmlight_file(X, np.arange(3000) % 2, "t.svm")
    savemat("t.mat", {"X": X})
    assert all((load_dataset(name).X_train != X).nnz == 0 for name in ("t.svm", "t.mat"))


def test_a_short_array_and_a_large_index_name_their_cause():
    np.save("t.npy", np.ones((9, 9)))
    with open("t.npy", "r+b") as file:
        file.truncate(700)
    with pytest.raises(ValueError, match="claims 648 bytes of data, but it holds 572"):
        load_dataset("t.npy")
    with pytest.raises(ValueError, match="line 2 has an index over the limit"):
        read("1 1:1\n0 99999999999:1\n", "t.svm")


def folder_of(tmp_path, images, suffix, name="images"):
    (tmp_path / name).mkdir()
    for k, image in enumerate(images, 1):
        Image.fromarray(image).save(tmp_path / name / f"scan{k}.{suffix}")
    return name


def test_numbered_images_come_in_the_order_of_their_numbers(tmp_path):
    images = [np.full((4, 4), k, np.uint8) for k in range(12)]
    data = load_dataset(folder_of(tmp_path, images, "png"), framing="resize", size=4)
    assert data.X_train[:, 0].tolist() == [*range(12)]


@pytest.mark.parametrize(
    ("black", "white", "dtype", "suffix"),
    [(0, 4095, np.uint16, "png"), (0, 65535, np.uint16, "png"), (0, 1023, np.uint16, "tif")]
    + [(-1000, 3000, np.int32, "tif"), (-1, 1, np.float32, "tif"), (0, 3.5, np.float32, "tif")],
)
def test_deep_images_share_one_scale(tmp_path, black, white, dtype, suffix):
    shades = np.array([np.linspace(0, 1, 256), np.linspace(0, 0.1, 256)])
    images = (black + shades * (white - black)).astype(dtype).reshape(2, 16, 16)
    data = load_dataset(folder_of(tmp_path, images, suffix), framing="resize", size=16)
    assert np.abs(data.X_train - 255 * shades).max() < 1
    dark = load_dataset(folder_of(tmp_path, images[1:], suffix, "new"), like=data)
    assert np.array_equal(dark.X_train[0], data.X_train[1])


def test_a_tiff_of_twelve_bits_states_its_white():
    tags = [(256, 2), (257, 2), (258, 12), (259, 1), (262, 1), (273, 110), (278, 2), (279, 6)]
    entries = np.array([(tag, 3, 1, 0, value, 0) for tag, value in tags], "<u2").tobytes()
    with open("t.tif", "wb") as file:
        file.write(b"II*\0\x08\0\0\0\x08\0" + entries + bytes(4) + b"\xff\xff\xff\x11\x11\x11")
    assert load_dataset("t.tif", framing="resize", size=2).X_train.tolist() == [[255, 255, 17, 17]]


@pytest.mark.filterwarnings("ignore")
def test_a_photograph_is_the_same_as_a_file_an_open_image_and_an_array():
    clear, exif = rng.integers(256, size=(40, 60, 4), dtype=np.uint8), Image.Exif()
    exif[0x0112] = 6  # turned by a quarter
    Image.fromarray(clear).save("t.png", exif=exif)
    model = PatchFeatures(MixedNormRBM(4, n_iter=1), n_patches=200).fit([clear[..., :3]])
    upright = np.rot90(clear, -1)
    found = model.transform(["t.png", Image.open("t.png"), upright, upright / 255])
    assert np.allclose(found, found[0], atol=1e-5)
