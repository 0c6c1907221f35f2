"""Models, splits by person, scores and the baseline study."""

from wristlab.study.baseline import METHODS, Baseline, run_baseline, run_folds
from wristlab.study.classifying import Classified, classify_recording
from wristlab.study.forest import BalancedForest
from wristlab.study.logistic import make_logistic
from wristlab.study.pipeline import ActivityModel
from wristlab.study.plots import plot_confusion, plot_scores
from wristlab.study.report import format_scores
from wristlab.study.saved_model import SavedModel, train_model
from wristlab.study.scores import (
    accuracy,
    bootstrap_interval,
    class_report,
    confusion_table,
    kappa,
    macro_f1,
    score_table,
)
from wristlab.study.splits import fold_people, out_of_fold_proba, split_people

__all__ = [
    "METHODS",
    "ActivityModel",
    "BalancedForest",
    "Baseline",
    "Classified",
    "SavedModel",
    "accuracy",
    "bootstrap_interval",
    "class_report",
    "classify_recording",
    "confusion_table",
    "fold_people",
    "format_scores",
    "kappa",
    "macro_f1",
    "make_logistic",
    "out_of_fold_proba",
    "plot_confusion",
    "plot_scores",
    "run_baseline",
    "run_folds",
    "score_table",
    "split_people",
    "train_model",
]
