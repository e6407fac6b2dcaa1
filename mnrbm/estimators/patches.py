"""From photographs to features, as a scikit-learn transformer."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from mnrbm.energy import Array
from mnrbm.engine.backends import NumpyBackend, threaded_map
from mnrbm.engine.compiled import fastest
from mnrbm.engine.gibbs import respond
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.dbn import StackEstimator
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.defaults import PATCH_LAYER
from mnrbm.fitting.loop import Phase, TrainingData, fitted_state, fresh_state, restore, with_bar
from mnrbm.groups.patches import (
    BLOCK,
    Whitening,
    convolve,
    next_input,
    pyramid,
    whitened,
    whitening_of,
    windows,
)
from mnrbm.inputs.arguments import check_number, is_default
from mnrbm.inputs.photos import PhotoEncoder
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.io.photos import as_photos, name_of, read_photo
from mnrbm.overlap import MixedNorm
from mnrbm.registry import register

SAMPLED_PHOTOS, MEASURED_PHOTOS = 500, 40
Encode = Callable[[Array], Array]


def default_layers() -> list[MixedNormRBM]:
    return [
        MixedNormRBM(160, group_size=4, penalty_strength=1.0, target_activation=0.1),
        MixedNormRBM(512, group_size=1, penalty_strength=1.0, target_activation=0.05),
    ]


def _with_the_recipe(rbm: MixedNormRBM) -> MixedNormRBM:
    left = {name: value for name, value in PATCH_LAYER.items() if is_default(getattr(rbm, name))}
    return clone(rbm).set_params(**left)


class PatchModel(StackEstimator):
    """RBMs that each read every patch of the image below them."""

    encoder_: PhotoEncoder
    whitenings_: list[Whitening]

    def __init__(
        self,
        rbm: Any = None,
        *,
        patch_size: int = 8,
        stride: int = 2,
        n_levels: int = 3,
        n_patches: int = 40_000,
        max_size: int = 400,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.rbm, self.patch_size, self.stride = rbm, patch_size, stride
        self.n_levels, self.n_patches, self.max_size = n_levels, n_patches, max_size
        self.random_state, self.warm_start, self.verbose = random_state, warm_start, verbose

    def feature_maps(self, image: Any) -> list[Array]:
        """For each layer, every group's norm at every position: rows × columns × groups.

        Parameters
        ----------
        image : array of shape (height, width) or (height, width, 3), or path
            One photograph.
        """
        check_is_fitted(self)
        with threaded_map():
            return self._maps([image], 0, self._layer_codes())[1:]

    @property
    def filters_(self) -> Array:
        filters = self.rbms_[0].components_ @ self.whitenings_[0][2].T
        return filters.reshape(len(filters), self.patch_size, self.patch_size, -1)

    @property
    def n_channels_(self) -> int:
        return self.encoder_.n_channels

    def reach(self, n_layers: int) -> int:
        """The side of the square of pixels that a unit sees through so many layers."""
        positions = 1
        for _ in range(n_layers - 1):
            positions = BLOCK * (positions + BLOCK - 1)
        return self.patch_size + self.stride * (positions - 1)

    def _default_rbm(self) -> Any:
        return default_layers()

    def _allows_missing(self) -> bool:
        return False

    def _check_settings(self) -> None:
        least = {"patch_size": 2, "stride": 1, "n_patches": 2, "max_size": 2}
        for name, low in least.items():
            check_number(name, getattr(self, name), low, whole=True)
        check_number("n_levels", self.n_levels, 1, below=6, whole=True)
        for rbm in self._templates():
            rbm._check_settings()

    def _codes(self, X: Any, depth: int | None = None) -> Array:
        check_is_fitted(self)
        photos = as_photos(X)
        return self._features(photos, range(len(photos)), depth)

    def _activations_on(self, X: Any) -> list[Array]:
        return [
            rbm._machine().up(whitened(self._patches(as_photos(X), depth, True), whitening))
            for depth, (rbm, whitening) in enumerate(zip(self.rbms_, self.whitenings_, strict=True))
        ]

    def metrics(self, X: Any, y: Any = None) -> dict[str, Any]:
        patches = self._patches(as_photos(X), 0, is_probe=True)
        return self.rbms_[0].metrics(whitened(patches, self.whitenings_[0]))

    def _digestible(self, X: Any) -> Any:
        photos = as_photos(X)
        images = (read_photo(photos, i, self.max_size) for i in range(len(photos)))
        return np.array([(zlib.crc32(image.tobytes()), *image.shape) for image in images])

    def _machine(self, *task: Any, **more: Any) -> NoReturn:
        raise ValueError(f"A {type(self).__name__} models patches, and not whole images.")

    _sample_means = _rows = _machine

    def _templates(self) -> list[MixedNormRBM]:
        """An unfitted RBM for each layer, with the recipe for whitened patches."""
        given = self._default_rbm() if self.rbm is None else self._given_templates()
        if not given or not all(isinstance(rbm, MixedNormRBM) for rbm in given):
            raise ArgumentError(Argument("rbm"), " must be a MixedNormRBM, or a list of them.")
        return [*map(_with_the_recipe, given)]

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        self._check_settings()
        if data.sample_weight is not None or data.validation is not None:
            raise ValueError(f"A {type(self).__name__} takes no weights or validation data.")
        photos = as_photos(data.X)
        if not hasattr(self, "encoder_"):
            self._begin_on(photos)
        for depth, rbm in enumerate(self._templates()):
            rbm.random_state = self._layer_seed(depth)
            if has_begun := self.rbms_[depth:]:
                restore(rbm, fitted_state(self.rbms_[depth]))
            if not (has_begun and rbm._progress_.is_finished):
                yield from self._layer_phases(rbm, depth, photos)

    def _begin_on(self, photos: Sequence[Any]) -> None:
        self.__dict__.update(fresh_state(self._draw_seed()), rbms_=[], whitenings_=[])
        chosen = self._sampled(len(photos), MEASURED_PHOTOS)
        self.encoder_ = PhotoEncoder.of(photos, chosen, self.max_size)

    def _layer_phases(self, rbm: MixedNormRBM, depth: int, photos: Any) -> Iterator[Phase]:
        patches = self._patches(photos, depth)
        whitening = self.whitenings_[depth] if self.rbms_[depth:] else whitening_of(patches)
        for phase in rbm._phases(TrainingData(whitened(patches, whitening))):
            self.rbms_[depth : depth + 1], self.whitenings_[depth : depth + 1] = [rbm], [whitening]
            yield phase._replace(position=phase.position | {"layer": depth})

    def _sampled(self, n_photos: int, most: int) -> Array:
        return random_stream(self._progress_.seed).permutation(n_photos)[:most]

    def _patches(self, photos: Sequence[Any], depth: int, is_probe: bool = False) -> Array:
        """Patches from random places in one layer's input, for some of the photographs."""
        n_photos, n_patches = (
            (MEASURED_PHOTOS, 2000) if is_probe else (SAMPLED_PHOTOS, self.n_patches)
        )
        chosen = self._sampled(len(photos), min(n_photos, n_patches))
        rng, codes, found = (
            random_stream(self._progress_.seed, 1, depth),
            self._layer_codes()[:depth],
            [],
        )
        with threaded_map() as each:
            inputs = each(lambda i: self._maps(photos, i, codes)[-1], chosen)
            for _ in with_bar(chosen, self.verbose, f"patches for layer {depth}", "image"):
                below, size = next(inputs), BLOCK if depth else self.patch_size
                view = windows(next_input(below) if depth else below, size)
                rows, columns = rng.integers(view.shape[:2], size=(n_patches // len(chosen), 2)).T
                found.append(view[rows, columns].reshape(len(rows), -1))
        return np.concatenate(found)

    def _layer_codes(self) -> list[Encode]:
        return [*map(group_encoder, self.rbms_, self.whitenings_)]

    def _maps(self, photos: Sequence[Any], index: int, codes: list[Encode]) -> list[Array]:
        """A photograph at a standard brightness and contrast, and then each layer's maps."""
        image = self.encoder_.image(photos, index, self.max_size)
        least = self.reach(
            len(self._default_rbm() if self.rbm is None else self._given_templates())
        )
        if min(image.shape[:2]) < least:
            raise ValueError(
                f"{name_of(photos, index)} has {image.shape[0]} × {image.shape[1]} pixels, and "
                f"these layers need {least} × {least}."
            )
        maps = [image]
        maps += [convolve(maps[0], self.patch_size, self.stride, own) for own in codes[:1]]
        for encode in codes[1:]:
            maps.append(convolve(next_input(maps[-1]), BLOCK, 1, encode))
        return maps

    def _features(self, photos: Sequence[Any], chosen: Any, n_layers: int | None = None) -> Array:
        codes, result = self._layer_codes()[:n_layers], None

        def pooled(index: int) -> Array:
            maps = self._maps(photos, index, codes)[1:]
            return np.hstack([pyramid(own, self.n_levels) for own in maps]).ravel()

        with threaded_map() as each:
            rows = each(pooled, chosen)
            for place in with_bar(range(len(chosen)), self.verbose, "features", "image"):
                row = next(rows)
                result = np.empty((len(chosen), len(row)), np.float32) if result is None else result
                result[place] = row
        return result

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def group_encoder(rbm: MixedNormRBM, whitening: Whitening) -> Encode:
    """From patches to the norm of each group's activations."""
    (W, _, a), _, hidden, _ = rbm._machine()
    backend = fastest(NumpyBackend(), np.inf)
    norm = MixedNorm(rbm.groups_, len(a))
    is_pooled = rbm.groups_ != [[j] for j in range(len(a))]

    def encode(patches: Array) -> Array:
        # A group's sum is fastest where each unit's activations lie together.
        p = np.empty((len(patches), len(a)), np.float32, "F" if is_pooled else "C")
        respond(whitened(patches, whitening), (W, a), hidden, backend, p)
        return norm.norms(p) if is_pooled else p

    return encode


@register
class PatchFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PatchModel):
    """Describe photographs by what Gaussian RBMs find in their patches.

    Each layer normalises and whitens every patch, encodes it, and takes the norm of each group.
    The features are those norms, averaged over the cells of a spatial pyramid. `X` is an array of
    shape (n, height, width) or (n, height, width, 3), or a list of images or of image files, which
    may differ in size. Files are read one at a time. The model is in colour if the training
    photographs are, and converts later ones to match.

    Parameters
    ----------
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template of each layer, with its size, groups and penalty. Unless it says otherwise it
        gets `GaussianUnits(0.25)`, and 20 epochs at a rate that falls from 0.02. By default there
        are two layers: 160 units in groups of 4, and 512 single units, both steered to be sparse.
    patch_size : int
        The side of the first layer's patches, in pixels. A layer above reads 3 × 3 blocks, each the
        pool of 3 × 3 positions of the layer below.
    stride : int
        The pixels from one patch to the next.
    n_levels : int
        The levels of the pyramid, which have 1, 4, 16, … cells.
    n_patches : int
        The patches that each layer learns from. They come from at most 500 photographs.
    max_size : int
        A photograph with a longer side is first shrunk to this many pixels.
    random_state : int or RandomState, optional
        The seed of the sample of patches, and of the layers.
    warm_start : bool
        Let `fit` carry on from the last fit, for as many epochs again.
    verbose : bool
        Show progress bars, in `transform` too.

    Attributes
    ----------
    rbms_ : list of MixedNormRBM
        The layers. Their visible units are whitened patches.
    filters_ : array of shape (n_units, patch_size, patch_size, n_channels)
        The first layer's weights, as they act on a normalised patch.
    n_channels_ : int
        1 for grey, and 3 for colour.
    history_ : list of dict
        One entry an epoch, layer after layer.
    """

    def transform(self, X: Any) -> Array:
        """The features of each photograph: for each cell of the pyramid, each layer's groups.

        Parameters
        ----------
        X : array, or list of images or of paths
            The photographs.
        """
        return self._codes(X)

    @property
    def _n_features_out(self) -> int:
        return (4**self.n_levels - 1) // 3 * sum(len(rbm.groups_) for rbm in self.rbms_)
