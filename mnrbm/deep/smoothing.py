# Exported from book/deep/smoothing.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 624659f254
"""Label smoothing."""

from mnrbm.energy import Array


def smoothed(targets: Array, share: float) -> Array:
    """Rows of targets, with that share of each spread evenly over the classes."""
    return (1 - share) * targets + share / targets.shape[1]
