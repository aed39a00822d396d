"""Draw the README's picture: python docs/make_picture.py"""

from pathlib import Path

import matplotlib.pyplot as plt

import transitions as tr

figure, ax = plt.subplots(figsize=(7.5, 2.4), layout="constrained")
d = tr.deficiency(tr.models.binomial(5), tr.models.binomial(6), tol=1e-6)
tr.plot.error_curve(d, ax=ax)
ax.set_title(f"Five coin tosses simulate six to within {d.upper:.4f}, for every θ")
figure.savefig(Path(__file__).parent / "_static/readme.png", dpi=90)
