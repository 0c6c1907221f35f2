"""Draw the README's picture: the WISDM person with the median score under five folds.

python benchmarks/readme_picture.py IMPORTED_WISDM
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.ticker import MultipleLocator

import utils
from wristdata import open_dataset
from wristlab import study

table = open_dataset(sys.argv[1]).table("rich")
predictions = study.run_folds(table).predictions
people = predictions.groupby("pid")
scores = people.apply(lambda rows: study.macro_f1(rows["true"], rows["forest+hmm"])).sort_values()
person = scores.index[len(scores) // 2]
rows = people.get_group(person)

# The breaks between scripted bouts, some of them hours long, are closed up.
seconds = 30 * np.arange(len(rows))
figure, axes = utils.plot_compare(
    seconds, rows["true"], rows["forest+hmm"], table.trace[rows.index]
)
axes[-1].xaxis.set_major_locator(MultipleLocator(10 / 1440))
axes[-1].xaxis.set_major_formatter(lambda days, position: f"{days * 1440:.0f}")
axes[-1].set_xlabel("minutes recorded")
figure.suptitle(f"A real watch, on a person whom the model never saw (WISDM, {person})")
figure.savefig(Path(__file__).parents[1] / "docs" / "result.png", dpi=90)
