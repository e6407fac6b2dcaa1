"""Photographs of any size, which a model reads one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mnrbm.energy import Array
from mnrbm.inputs.encoder import Encoder
from mnrbm.io.photos import has_colour, read_photo, with_channels
from mnrbm.registry import register


@register
@dataclass
class PhotoEncoder(Encoder):
    """It gives each photograph the channels of the training ones: 1 for grey, or 3 for colour."""

    n_channels: int
    recipe = "pixels"

    @classmethod
    def of(cls, photos: Sequence[Any], chosen: Array, max_size: int) -> "PhotoEncoder":
        return cls(3 if any(has_colour(read_photo(photos, i, max_size)) for i in chosen) else 1)

    def image(self, photos: Sequence[Any], index: int, max_size: int) -> Array:
        """One photograph, at a standard brightness and contrast."""
        image = with_channels(read_photo(photos, index, max_size), self.n_channels)
        return (image - image.mean()) / (image.std() or 1)
