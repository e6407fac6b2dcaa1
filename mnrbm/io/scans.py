"""Find the ink on a scan's paper."""

import numpy as np
from PIL import Image
from scipy import ndimage

from mnrbm.io.framing import border, crop

LONGEST = 1024  # a larger scan is first shrunk towards this many pixels a side
STROKE = 0.4  # the fraction of the strongest ink that is surely a stroke
SPECK = 0.03  # a mark with less than this fraction of the largest mark's area is dust
SLOPES = sorted(np.linspace(-0.07, 0.07, 29), key=abs)  # of a printed line: up to 4 degrees


def light_on_dark(grey: np.ndarray) -> np.ndarray:
    """Invert an image if its paper, which is most of its edge and its corners, is light."""
    light = grey >= (grey.min() + grey.max()) / 2
    corners = light[:: max(grey.shape[0] - 1, 1), :: max(grey.shape[1] - 1, 1)]
    return 1 - grey if border(light).mean() + corners.mean() + light.mean() > 1.5 else grey


def _evenly_lit(grey: np.ndarray) -> np.ndarray:
    """Take out a slope in the lighting, if one explains most of what varies along the edge."""
    down, across = np.mgrid[: grey.shape[0], : grey.shape[1]].astype(np.float32)
    edge = border(grey)
    places = np.column_stack([border(down), border(across), np.ones_like(edge)])
    slope = np.linalg.lstsq(places, edge)[0]
    explained = edge.std() >= 0.01 and (edge - places @ slope).std() <= edge.std() / 2
    return grey - slope[0] * down - slope[1] * across if explained else grey


def mid_tones(grey: np.ndarray) -> float:
    """The fraction of an image in the middle third of its shades. Ink on paper has little there."""
    grey = _evenly_lit(grey[:: max(1, len(grey) // 64), :: max(1, grey.shape[1] // 64)])
    return float(np.mean(abs(grey - (grey.min() + grey.max()) / 2) < np.ptp(grey) / 6))


def _without_dust(inked: np.ndarray, speck: float = SPECK) -> np.ndarray:
    marks, _ = ndimage.label(inked, np.ones((3, 3)))
    areas = np.bincount(marks.ravel(), inked.ravel())
    return inked & (areas >= speck * areas.max())[marks]


def _level_lines(inked: np.ndarray, middle: float) -> np.ndarray:
    """Nearly level lines as wide as all the ink. In the middle they fill so much of a row."""
    (down, across), (height, width) = ndimage.maximum_filter(inked, 3).nonzero(), inked.shape
    rows = (np.rint(down - slope * across).astype(int) + width for slope in SLOPES)
    row = max(rows, key=lambda row: np.square(np.bincount(row)).sum())  # at the sharpest slope
    inward = np.minimum(down, height - 1 - down) / height  # on the edge, a line may be cut short
    least = np.select([inward < 0.04, inward < 0.2], [0.35, 0.85 * np.ptp(across) / width], middle)
    lines = np.zeros_like(inked)
    lines[down, across] = np.bincount(row)[row] >= width * least.clip(0.6 * (inward >= 0.04))
    return lines & inked


def _width(inked: np.ndarray) -> float:
    """Half the width of some strokes: their area over their outline."""
    return inked.sum() / sum(np.diff(np.pad(inked, 1), axis=axis).sum() for axis in (0, 1))


def remove_lines(grey: np.ndarray) -> tuple[np.ndarray, bool]:
    """A scan without its frame and ruled lines, and whether a doubtful line was left in it."""
    grey = np.asarray(Image.fromarray(grey).reduce(max(1, max(grey.shape) // LONGEST)))
    ink = grey  # the paper is told by medians, as the edge may be all frame; its light may slope
    for side in grey.shape:
        step = np.median(ink[side // 8 :] - ink[: side - side // 8])  # over an eighth of the side
        ink = ink.T - np.linspace(0, 8 * step, side)
    inked = _without_dust((ink := abs(ink - np.median(ink))) > 0.27 * ink.max(), SPECK / 2)
    if not 0 < inked.mean() < 0.42 or min(grey.shape) < 24:  # too crowded or coarse to tell
        return grey, False
    upright, level = _level_lines(inked.T, np.inf).T, _level_lines(inked, 0.9)
    covered = ndimage.maximum_filter(lines := upright | level, 3)
    writing = _without_dust(inked & ~covered)
    size, length = (max(crop(marks).shape) for marks in (writing, lines))
    if not length or size < 0.15 * max(grey.shape):  # any lines are the character, such as a 1
        return grey, bool(border(inked).any() and not border(inked[6:-6, 6:-6]).any())  # a stub
    along = [(line.nonzero()[a], writing.nonzero()[a]) for a, line in enumerate([upright, level])]
    past = min(min(w.min() - at.min(), at.max() - w.max()) for at, w in along if at.size) / size
    signs = [  # a stroke may show one of these, but hardly ever two
        not (ndimage.maximum_filter(writing, 3) & inked & covered).any(),  # it stands apart
        _width(inked & covered) < 0.7 * _width(writing) and length > 1.2 * size,  # it is finer
        past > 0.02,  # it passes the writing at both ends
        past > 0.15 and level.any(0).all(),  # it is ruled right across
    ]
    cramped = writing[2:-2, 2:-2].sum() < writing.sum() or _width(lines) > length / 20
    unlikely = cramped or ((inked & covered).sum() > 1.15 * lines.sum() and past < 0.15)  # ragged
    if unlikely or sum(signs) < 2:
        return grey, sum(signs) > unlikely
    _, nearest = ndimage.distance_transform_edt(covered, return_indices=True)
    return grey[tuple(nearest)], False  # painted as their surroundings, which mends crossed strokes


def find_ink(grey: np.ndarray) -> np.ndarray:
    """Cut the writing out of a scan: light on a background of 0, without dust or grain."""
    grey = light_on_dark(_evenly_lit(grey))
    ink = (grey - np.median(grey[grey <= (grey.min() + grey.max()) / 2])).clip(0)
    if not (strokes := _without_dust(ink > STROKE * ink.max())).any():
        return ink
    side = max(int(np.ptp(np.flatnonzero(strokes.any(axis)))) for axis in (0, 1))
    near = ndimage.maximum_filter(strokes, 2 * max(2, side // 20) + 1)  # their soft edges
    grain = 0 if near.all() else min(1.5 * np.quantile(ink[~near], 0.98), STROKE * ink.max())
    ink = np.where(near, ink - grain, 0).clip(0).astype(np.float32)
    # A large scan's blurred fringe would take up room in the box.
    return crop(ink, STROKE / 3) if side > 28 else ink
