"""The shades of an image, whatever its file's depth, transparency and orientation."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mnrbm.io.limits import MAX_PIXELS

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
WHITES = (1, 255, 1023, 4095, 16383, 65535)  # of fractions, and of 8 to 16 bits
BITS_PER_SAMPLE, PHOTOMETRIC = 258, 262  # tags of a TIFF

Scale = Sequence[float] | None  # the values of black and of white


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """An image file, within the limits. Whatever goes wrong in decoding it names the file."""
    too_large = f"{path}: the image is over the limit of {MAX_PIXELS:,} pixels. Shrink it."
    with path.open("rb") as file:
        try:
            image = Image.open(file, formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            # A camera's JPEG may carry a preview as a second frame.
            if image.format == "MPO" or not getattr(image, "is_animated", False):
                yield image
                return
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise ValueError(too_large) from error
        except Exception as error:  # Pillow's decoders raise many kinds
            raise ValueError(f"{path}: the image is broken. Replace or remove it.") from error
    raise ValueError(f"{path}: it holds several pages or frames. Save each as its own file.")


def read_grey(path: Path, scale: Scale = None) -> np.ndarray:
    """Read an image, upright, as float32 from 0 (black) to 1 (white).

    `scale` is that of its set, for a file of over 8 bits that does not state its own.
    """
    with opened(path) as image:
        return _grey(image, scale)


def shades(image: Image.Image) -> np.ndarray:
    """The same of an open image, with three channels unless it is grey."""
    if image.mode[0] in "1LIF":
        return _grey(image, None)
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    return np.asarray(on_white.convert("RGB"), np.float32) / 255


def common_scale(paths: Iterable[Path]) -> Scale:
    """One scale for those of these files that do not state their own, if there are any."""
    extremes: list[float] = []
    for path in paths:
        with opened(path) as image:
            if _is_deep(image) and not _stated_scale(image):
                extremes += (values := _values(image)).min(), values.max()
    return scale_of(np.array(extremes)) if extremes else None


def scale_of(values: np.ndarray) -> list[float]:
    """The usual scale of which these values fill over a quarter, or else 0 and their extremes."""
    low, high = min(0.0, float(values.min())), float(values.max())
    white = next((white for white in WHITES if white / 4 < high <= white and not low), high)
    return [low, float(white) if white > low else low + 1]


def _is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF"  # deeper than 8 bits, which convert("L") would clip


def _stated_scale(image: Image.Image) -> Scale:
    """Cameras put 10 to 14 bits in a file of 16, so that depth states nothing."""
    if image.format == "PPM" and image.mode == "I":  # Pillow has stretched it to its stated white
        return 0, 65535
    bits = getattr(image, "tag_v2", {}).get(BITS_PER_SAMPLE, [16])[0]
    return (0, 2**bits - 1) if 8 < bits < 16 else None


def _values(image: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)


def _grey(image: Image.Image, scale: Scale) -> np.ndarray:
    upright = ImageOps.exif_transpose(image)
    if _is_deep(image):
        values = _values(upright)
        black, white = _stated_scale(image) or scale or scale_of(values)
        grey = ((values - black) / (white - black)).clip(0, 1)
        # Pillow turns a TIFF whose 0 is white round only up to 8 bits.
        return 1 - grey if getattr(image, "tag_v2", {}).get(PHOTOMETRIC) == 0 else grey
    upright = upright.getchannel("L") if upright.mode == "LAB" else upright
    if not upright.has_transparency_data:
        return np.asarray(upright.convert("L"), np.float32) / 255
    grey, alpha = np.array(upright.convert("RGBA").convert("LA").split(), np.float32) / 255
    solid = grey[alpha >= alpha.max() / 2]
    # Ink on paper, with clear edges: continue the paper. Ink alone: put it on what shows it.
    on_paper = 2 * solid.size > grey.size and np.ptp(solid) > 0.25
    behind = np.median(solid) if on_paper else np.float32(solid.mean() < 0.75)
    return grey * alpha + behind * (1 - alpha)
