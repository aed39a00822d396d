"""Draw the README's picture: python docs/make_picture.py"""

from pathlib import Path

import matplotlib.pyplot as plt

import transitions as tr

docs = Path(__file__).parent
models = tr.read_predictions(docs.parent / "examples/predictions.csv", truth="truth")
figure, ax = plt.subplots(figsize=(7.5, 1.6), layout="constrained")
tr.plot.intervals(tr.compare(models, "observed"), ax=ax)
figure.savefig(docs / "_static/readme.png", dpi=100)
