"""How near a contestant's hands lie to the reference on the clip, and to the labels on the stills."""

from collections.abc import Sequence

import numpy as np


def on_clip(found: Sequence[np.ndarray], reference: np.ndarray) -> dict[str, str]:
    errors = _errors(found, list(reference[..., :2]))
    return {
        "Frames with a hand": f"{len(errors)} of {len(reference)}",
        "Mean frame error, px": f"{np.mean(errors):.1f}",
        "Worst frame error, px": f"{max(errors, default=np.nan):.1f}",
    }


def on_stills(found: Sequence[np.ndarray], labels: Sequence[Sequence[np.ndarray]]) -> dict[str, str]:
    """`labels` holds the labelled hands of each image, if it has any."""
    truths = [truth for label in labels for truth in label]
    errors = _errors([hands for hands, label in zip(found, labels, strict=True) for _ in label], truths)
    return {"Hands found": f"{len(errors)} of {len(truths)}", "Mean fingertip error, px": f"{np.mean(errors):.2f}"}


def _errors(found: Sequence[np.ndarray], truths: Sequence[np.ndarray]) -> list[float]:
    """For each truth with a hand found, the mean distance of the nearest one. Points without a label are NaN."""
    pairs = zip(found, truths, strict=True)
    return [np.nanmean(np.linalg.norm(hands - truth, axis=2), axis=1).min() for hands, truth in pairs if len(hands)]
