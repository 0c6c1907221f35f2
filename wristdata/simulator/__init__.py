"""A seeded simulator of wrist recordings: whole days of different people, with no network.

`people` draws a person, `diary` their days, `movement` the state of their arm each second, and
`sensor` what the watch reads. `activities` holds the tables behind them.
"""

from wristdata.simulator.activities import annotation_dictionary
from wristdata.simulator.recordings import (
    SIMULATOR_VERSION,
    simulate_dataset,
    simulate_recording,
    simulate_windows,
)

__all__ = [
    "SIMULATOR_VERSION",
    "annotation_dictionary",
    "simulate_dataset",
    "simulate_recording",
    "simulate_windows",
]
