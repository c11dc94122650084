"""Sets of rows, as one boolean for each row of the node table."""

import numpy as np

from kss.cluster.table import Ints, Mask


def any_in(mask: Mask) -> bool:
    return 1 in mask.tobytes()  # Several times quicker than NumPy's own.


def mask_of(rows: Ints | list[int], size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mask[rows] = True
    return mask
