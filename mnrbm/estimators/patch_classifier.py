"""From photographs to labels, as a scikit-learn classifier."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils.validation import check_is_fitted

from mnrbm.energy import Array
from mnrbm.estimators.labelled import Classifier, as_labels
from mnrbm.estimators.patches import PatchModel
from mnrbm.fitting.loop import Phase, Record, TrainingData
from mnrbm.groups.scenes import kernel_ridge, pyramid_scale, similarities
from mnrbm.io.photos import as_photos
from mnrbm.registry import register

MOST_LANDMARKS, AT_A_TIME = 2000, 1000  # photographs
STRENGTHS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)


@register
class PatchClassifier(Classifier, PatchModel):
    """The features of `PatchFeatures`, under kernel ridge regression on the labels.

    Leave-one-out accuracy chooses the ridge penalty, and the left-out scores calibrate the
    probabilities. The model keeps the features of up to 2,000 training photographs.

    Parameters
    ----------
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template of each layer, as for `PatchFeatures`.
    patch_size, stride, n_levels, n_patches, max_size : int
        The geometry and the sample of patches, as for `PatchFeatures`.
    random_state : int or RandomState, optional
        The seed of the sample of patches, and of the layers.
    warm_start, verbose : bool
        As for `PatchFeatures`.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of `predict_proba`'s columns.
    leave_one_out_accuracy_ : float
        On the training photographs, at the penalty that was chosen.
    rbms_, filters_, n_channels_, history_ : various
        As for `PatchFeatures`.
    """

    def _log_probabilities(self, X: Any) -> Array:
        check_is_fitted(self)
        if not hasattr(self, "coef_"):
            raise ValueError("The fit was stopped before it came to the labels. Finish it first.")
        photos = as_photos(X)
        return log_softmax(self._kernel(photos, np.arange(len(photos))) @ self.coef_, axis=1)

    def _reopen(self) -> None:
        super()._reopen()
        self.__dict__.pop("coef_", None)

    def _kernel(self, photos: Any, chosen: Array) -> Array:
        landmarks = self.landmarks_.astype(np.float32)
        blocks = (chosen[start : start + AT_A_TIME] for start in range(0, len(chosen), AT_A_TIME))
        scaled = ((self._features(photos, own) - self.mean_) / self.scale_ for own in blocks)
        none = np.empty((0, len(landmarks)), np.float32)
        return np.vstack([none, *(similarities(z, landmarks) for z in scaled)])

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        photos, more = as_photos(data.X), data.unlabelled
        y = self._checked_y(photos, data.y, as_labels)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class. A classifier needs examples of two or more.")
        every = photos if more is None else [*photos, *as_photos(more)]
        yield from super()._phases(data._replace(X=every))

        def learn_labels(n_done: int, optimiser: None) -> tuple[Record, None]:
            self._learn_labels(photos, y)
            return {"epoch": 1}, None

        if not hasattr(self, "coef_"):  # once more, whenever the layers have trained on
            n_done = sum(own["phase"] == "labels" for own in self.history_)
            yield Phase(self, {"phase": "labels"}, n_done + 1, learn_labels, is_last=False)

    def _learn_labels(self, photos: Any, y: Array) -> None:
        order = self._sampled(len(photos), len(photos))
        z, y = self._features(photos, order[:MOST_LANDMARKS]), y[order]
        self.mean_, self.scale_ = z.mean(axis=0), pyramid_scale(z, self.n_levels)
        self.landmarks_ = ((z - self.mean_) / self.scale_).astype(np.float16)  # for a smaller file
        z = self.landmarks_.astype(np.float32)
        kernel = np.vstack([similarities(z, z), self._kernel(photos, order[MOST_LANDMARKS:])])
        fits = kernel_ridge(kernel, np.eye(len(self.classes_))[y], STRENGTHS)
        accuracies = [float(np.mean(fit.left_out.argmax(axis=1) == y)) for fit in fits]
        weights, scores = fits[np.argmax(accuracies)]

        def loss(sharpness: float) -> float:
            return -log_softmax(sharpness * scores, axis=1)[np.arange(len(y)), y].mean()

        self.coef_ = minimize_scalar(loss, bounds=(1, 30), method="bounded").x * weights
        self.leave_one_out_accuracy_ = max(accuracies)
