"""Draws points from a network itself. If its tables have many zeros, hardly any others are possible."""

from __future__ import annotations

import graphlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from aspx._arrays import Array
from aspx._inference.inference import Inference

if TYPE_CHECKING:
    from numpy.random import Generator


def sampled_points(
    inference: Inference, allowed: Mapping[int, Array], count: int, random: Generator
) -> Array:
    """Draw points by forward sampling, in which each variable keeps to any codes that it is `allowed`.

    Where those all have probability zero it takes the first, and the point may be impossible. Such points
    come last.
    """
    variables = inference.ancestors([*range(inference.width), *allowed])
    parents = {x: inference.tables[x].axes[:-1] for x in variables}
    drawn: dict[int, Array] = {}
    was_forced = np.zeros(count, bool)
    for x in graphlib.TopologicalSorter(parents).static_order():
        codes = allowed.get(x, np.arange(inference.sizes[x]))
        logs = inference.tables[x].logs()[tuple(drawn[parent] for parent in parents[x])][..., codes]
        # The greatest of the logarithms, each with Gumbel noise, is a draw from their distribution.
        noisy = logs + random.gumbel(size=(count, len(codes)))
        drawn[x] = codes[noisy.argmax(axis=1)]
        was_forced |= noisy.max(axis=1) == -np.inf
    points = np.array([drawn[o] for o in range(inference.width)], int).reshape(inference.width, count).T
    return points[np.argsort(was_forced, kind="stable")]
