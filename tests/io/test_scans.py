"""Scans come out framed as MNIST is. These are rendered from the bundled digits, not RIMES."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from mnrbm.io import scans
from mnrbm.io.datasets import load_dataset
from mnrbm.io.limits import MAX_PIXELS
from mnrbm.io.pixels import read_grey
from tools.boxed_scans import KINDS, render

SAMPLE = load_dataset("mnist-sample")
DIGITS = SAMPLE.X_train.reshape(-1, 28, 28)


def page(digit):
    """A digit five times as large, off the centre of a page; ink is 1."""
    return np.pad(np.kron(digit / 255, np.ones((5, 5))), ((3, 60), (90, 11)))


def picture(*channels):
    return Image.fromarray(np.rint(255 * np.dstack(channels).squeeze().clip(0, 1)).astype("u1"))


def dirty(ink):
    ink[-4:-2, 2:4] = 1
    noise = np.random.default_rng(0).normal(0, 0.02, ink.shape)
    return picture((1 - 0.7 * ink) * np.linspace(0.6, 0.95, ink.shape[1]) + noise)


def clear_corner(ink):
    alpha = np.ones_like(ink)
    alpha[-30:, :30] = 0
    return picture((1 - ink) * alpha, alpha)


RENDERINGS = {
    "light.png": picture,
    "dark.bmp": lambda ink: picture(1 - ink),
    "blue.jpg": lambda ink: picture(1 - ink, 0.95 - 0.8 * ink, 0.8 + 0 * ink),
    "cmyk.tif": lambda ink: picture(1 - ink).convert("CMYK"),
    "palette.gif": lambda ink: picture(1 - ink),
    "one-bit.tif": lambda ink: Image.fromarray(ink < 0.5),
    "sixteen-bit.png": lambda ink: Image.fromarray((60000 - 50000 * ink).astype("u2")),
    "float.tif": lambda ink: Image.fromarray(ink.astype("f4")),
    "black-on-clear.png": lambda ink: picture(0 * ink, ink),
    "white-on-clear.png": lambda ink: picture(1 + 0 * ink, ink),
    "clear-corner.png": clear_corner,
    "dirty.JPG": dirty,
}


def likeness(row, digit):
    """The correlation of two images, allowing for one pixel of rounding in the centring."""
    shifts = [np.roll(digit, (i, j), (0, 1)).ravel() for i in (-1, 0, 1) for j in (-1, 0, 1)]
    return np.corrcoef(row, shifts)[0, 1:].max()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RENDERINGS)
def test_renderings(tmp_path, name):
    for i in range(5):
        RENDERINGS[name](page(DIGITS[i])).save(tmp_path / f"{i}{name}")
    data = load_dataset(tmp_path)
    assert (data.X_train.dtype, data.image_shape, data.y_train) == (np.uint8, (28, 28), None)
    for image, digit in zip(data.X_train.reshape(5, 28, 28), DIGITS, strict=False):
        assert likeness(image.ravel(), digit) > 0.85
        assert max(np.ptp(image.nonzero(), axis=1)) == 19
        assert ndimage.center_of_mass(image) == pytest.approx((14, 14), abs=0.55)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("light", ["dark ink", "light ink", "sloping"])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if "clean" not in kind])
def test_frames_and_ruled_lines_are_removed(tmp_path, kind, light):
    rng = np.random.default_rng(0)
    for i in range(5):
        grey = render(DIGITS[i], rng, **KINDS[kind])
        sloping = grey * np.linspace(0.7, 1, grey.shape[1])
        picture({"light ink": 1 - grey, "sloping": sloping}.get(light, grey)).save(
            tmp_path / f"{i}.png"
        )
    for row, digit in zip(load_dataset(tmp_path).X_train, DIGITS, strict=False):
        assert likeness(row, digit) > 0.8


STRAIGHT = {
    "1": [[(30, 0), (30, 100)]],
    "1 with serifs": [[(10, 20), (30, 0), (30, 100)], [(0, 100), (60, 100)]],
    "7": [[(0, 0), (60, 0), (60, 100)]],
    "7, slanted": [[(0, 0), (70, 0), (25, 100)]],
    "4": [[(55, 100), (55, 0), (0, 70), (70, 70)]],
    "4, open": [[(0, 15), (0, 55), (60, 55)], [(60, 0), (60, 100)]],
    "5": [[(60, 0), (0, 0), (0, 45), (60, 45), (60, 100), (0, 100)]],
    "5, top apart": [[(15, 0), (70, 0)], [(0, 12), (0, 45), (55, 55), (50, 90), (0, 100)]],
    "0": [[(0, 0), (60, 0), (60, 100), (0, 100), (0, 0)]],
}


def drawn(name, pen):
    image = Image.new("L", (140, 140))
    for stroke in STRAIGHT[name]:
        ImageDraw.Draw(image).line([(x + 20, y + 20) for x, y in stroke], 255, pen, "curve")
    return np.asarray(image.crop(image.getbbox()), np.float32) / 255


@pytest.mark.parametrize("name", STRAIGHT)
@pytest.mark.parametrize("pen", [2, 5, 12])
def test_straight_strokes_are_kept_alone_and_in_a_box(name, pen):
    ink = drawn(name, pen)
    for margins in 0, 1, 4, 12, 40, ((0, 0), (20, 20)):
        grey = 1 - np.pad(ink, margins)
        assert np.array_equal(scans.remove_lines(grey)[0], grey), margins
    grey = 1 - np.pad(ink, ((20, 20), (40, 40)))
    read, in_doubt = scans.remove_lines(np.pad(grey, 2))
    assert np.array_equal(read, np.pad(grey, 2, constant_values=1)) and not in_doubt


def test_a_line_that_may_be_a_stroke_is_kept_with_a_warning(tmp_path):
    ink = np.pad(drawn("7, slanted", 3), ((20, 4), (20, 20)))
    ink[-7:-4, 4:-4] = 1  # an underline in the same pen, or the foot of a 2
    picture(1 - ink).save(tmp_path / "a.png")
    with pytest.warns(UserWarning, match="Crop away any frame.*a.png"):
        load_dataset(tmp_path)


def test_a_stub_of_a_frame_gets_a_warning(tmp_path):
    ink = np.pad(drawn("4", 3), 30)
    ink[:30, :3] = 1
    picture(1 - ink).save(tmp_path / "a.png")
    with pytest.warns(UserWarning, match="Crop away any frame"):
        load_dataset(tmp_path)


def test_exif_rotation(tmp_path):
    upright, exif = picture(1 - page(DIGITS[1])), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    data = load_dataset(tmp_path / "turned.jpg")
    assert data.row_names == ["turned.jpg"] and likeness(data.X_train[0], DIGITS[1]) > 0.9


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        picture(page(DIGITS[0])).save(root / name, "PNG")


@pytest.mark.filterwarnings("error")
def test_class_folders_and_strays(tmp_path):
    write(tmp_path, "Train/007/a.png", "Train/12/deep/b.png", "test/12/c.png")
    for stray in ".DS_Store", "Train/12/._b.png", "Train/007/Thumbs.db", "README.txt":
        (tmp_path / stray).write_text("not an image")
    data = load_dataset(tmp_path)
    assert (data.y_train.tolist(), data.y_test.tolist()) == (["007", "12"], ["12"])
    assert data.row_names == ["Train/007/a.png", "Train/12/deep/b.png"]
    assert data.test_row_names == ["test/12/c.png"]
    assert load_dataset(tmp_path / "test").y_train.tolist() == [12]
    assert load_dataset(tmp_path / "test", like=data).y_train.tolist() == ["12"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("Train_set", "Test_set"),
        ("trainingSet/trainingSet", "testSet"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("Training Data", "Testing Data"),
        ("archive/vehicles/train", "archive/vehicles/test"),
    ],
)
def test_parts_under_usual_names(tmp_path, train, test):
    write(tmp_path, f"{train}/car/a.png", f"{train}/train/b.png", f"{test}/car/c.png")
    data = load_dataset(tmp_path)
    assert (data.y_train.tolist(), data.y_test.tolist()) == (["car", "train"], ["car"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "files",
    [
        "car/a plane/a train/a",
        "car/a train/a",
        "car/red/a plane/red/a train/red/a",
        "contest/a train/a",
        "bullet_train/a steam_train/a",
        "car/a test_tube/a train/a",
    ],
)
def test_a_class_is_not_taken_for_a_part(tmp_path, files):
    write(tmp_path, *(f"{file}.png" for file in files.split()))
    data = load_dataset(tmp_path)
    assert data.y_train.tolist() == [file.split("/")[0] for file in files.split()]
    assert data.X_test is None


def test_a_validation_folder(tmp_path):
    write(tmp_path, "train/a/1.png", "valid/a/2.png")
    with pytest.warns(UserWarning, match="validation part is the test part"):
        assert load_dataset(tmp_path).test_row_names == ["valid/a/2.png"]
    write(tmp_path, "test/a/3.png")
    with pytest.warns(UserWarning, match="validation part is left out"):
        assert load_dataset(tmp_path).test_row_names == ["test/a/3.png"]
    write(tmp_path, "train_old/a/4.png")
    with pytest.raises(ValueError, match="several folders for one part"):
        load_dataset(tmp_path)


def test_parts_without_classes_and_images_outside_them(tmp_path):
    write(tmp_path, "train/1.png", "test/2.png", "spare/3.png", "cover.png")
    with pytest.warns(UserWarning, match="outside test and train: 2"):
        data = load_dataset(tmp_path)
    assert (data.row_names, data.test_row_names) == (["train/1.png"], ["test/2.png"])
    assert data.y_train is None


def test_nothing_is_lost_silently(tmp_path):
    write(tmp_path, "0/a.png", "0/b.heic")
    with pytest.warns(UserWarning, match="b.heic"):
        load_dataset(tmp_path)
    (tmp_path / "0/b.heic").rename(tmp_path / "b.png")
    with pytest.raises(ValueError, match="b.png lies beside"):
        load_dataset(tmp_path)
    (tmp_path / "0/a.png").write_bytes((tmp_path / "b.png").read_bytes()[:100])
    with pytest.raises(ValueError, match="a.png: the image is broken"):
        load_dataset(tmp_path / "0")
    picture(DIGITS[0]).save(tmp_path / "c.tif", save_all=True, append_images=[picture(DIGITS[1])])
    with pytest.raises(ValueError, match="several pages"):
        load_dataset(tmp_path / "c.tif")


@pytest.mark.parametrize("side", [9_000, 100_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    (tmp_path / "huge.pgm").write_text(f"P5 {side} {side} 255 ")
    with pytest.raises(ValueError, match=f"limit of {MAX_PIXELS:,} pixels"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (40, 30)])
def test_blank_pages_are_blank(tmp_path, shape):
    Image.new("L", shape, 255).save(tmp_path / "blank.png")
    assert not load_dataset(tmp_path).X_train.any()


def test_plain_resize(tmp_path):
    image = picture(1 - page(DIGITS[0]))
    image.save(tmp_path / "a.png")
    X = load_dataset(tmp_path, size=(10, 12), framing="resize").X_train
    assert np.allclose(X.reshape(10, 12), image.resize((12, 10), Image.Resampling.BILINEAR), atol=1)


def test_a_scan_is_prepared_like_a_named_set(tmp_path):
    picture(1 - page(DIGITS[0])).save(tmp_path / "a.png")
    X = load_dataset(tmp_path, like=json.loads(json.dumps(SAMPLE.preparation))).X_train
    assert X.dtype == np.uint8 and likeness(X[0], DIGITS[0]) > 0.9
    digits = load_dataset("digits")
    image = load_dataset(tmp_path, like=digits).X_train.reshape(8, 8)
    assert 15 < image.max() <= 16 and image.any(1).all() and image.min() == 0


def test_a_row_saved_as_an_image_comes_back(tmp_path):
    picture(1 - load_dataset("digits").X_train[3].reshape(8, 8) / 16).save(tmp_path / "a.png")
    larger = load_dataset("digits", size=20)
    assert np.allclose(load_dataset(tmp_path, like=larger).X_train, larger.X_train[3], atol=0.05)


def test_photographs_are_resized_and_not_framed_as_ink(tmp_path):
    photos = load_dataset("photo-sample").X_train.reshape(-1, 256, 256)
    for i, photo in enumerate(photos):
        Image.fromarray(photo).save(tmp_path / f"{i}.png")
    data = load_dataset(tmp_path)
    small = [Image.fromarray(p).resize((28, 28), Image.Resampling.BILINEAR) for p in photos]
    assert np.allclose(data.X_train, np.reshape(small, (4, -1)), atol=1)


@pytest.mark.parametrize("peak", [255, 256, 65535])
def test_white_is_what_a_16_bit_file_declares(tmp_path, peak):
    values = np.array([[0, peak]], np.uint16)
    (tmp_path / "a.pgm").write_bytes(b"P5 2 1 65535\n" + values.astype(">u2").tobytes())
    Image.fromarray(65535 - values).save(tiff := tmp_path / "a.tif")
    black_is_zero = b"\x06\x01\x03\x00\x01\x00\x00\x00\x01"
    tiff.write_bytes(tiff.read_bytes().replace(black_is_zero, black_is_zero[:-1] + b"\0"))
    for name in "a.pgm", "a.tif":
        assert np.allclose(read_grey(tmp_path / name), values / 65535, atol=1e-6)


def test_a_lab_image_is_read_by_its_lightness(tmp_path):
    Image.new("LAB", (2, 2), (51, 9, 200)).save(tmp_path / "a.tif")
    assert np.allclose(read_grey(tmp_path / "a.tif"), 0.2)
