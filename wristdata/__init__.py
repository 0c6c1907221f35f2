"""From files of wrist acceleration to windows, labels and a table of features."""

from wristdata.dataset import Dataset, open_dataset
from wristdata.reading import load_data
from wristdata.recording import make_windows, stream_windows
from wristdata.samples import Account
from wristdata.tables import FeatureTable, Windows

__all__ = [
    "Account",
    "Dataset",
    "FeatureTable",
    "Windows",
    "load_data",
    "make_windows",
    "open_dataset",
    "stream_windows",
]
