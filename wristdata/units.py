"""Tell a recording's units from gravity, which a raw accelerometer always feels."""

import numpy as np

UNITS = {"g": 1.0, "m/s2": 9.80665, "mg": 1000.0}  # what gravity measures in each

# A running wrist feels over 2 g, but a magnitude of 2,048 is raw counts rather than milli-g.
_TYPICAL_MAGNITUDE = {"g": (0.6, 3), "m/s2": (6, 30), "mg": (600, 1900)}


def find_units(xyz: np.ndarray) -> tuple[str, float]:
    """Samples (3, n) -> one of UNITS, "unknown", or "" if all are blank; and their magnitude."""
    xyz = xyz[:, np.isfinite(xyz).all(axis=0) & xyz.any(axis=0)].astype(np.float64)
    if not xyz.size:
        return "", 0.0
    magnitude = float(np.median(np.linalg.norm(xyz, axis=0)))
    # Over a few seconds movement averages out and gravity stays, unless it has been removed.
    starts = np.arange(0, xyz.shape[1], 200)
    means = np.add.reduceat(xyz, starts, axis=1) / np.diff(starts, append=xyz.shape[1])
    has_gravity = np.quantile(np.linalg.norm(means, axis=0), 0.75) > 0.35 * magnitude
    for units, (least, most) in _TYPICAL_MAGNITUDE.items():
        if has_gravity and least < magnitude < most:
            return units, magnitude
    return "unknown", magnitude
