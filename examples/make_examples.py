"""Write the example tables: what two classifiers answer on scikit-learn's handwritten digits."""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

X, y = load_digits(return_X_y=True)
for name, model in {"naive_bayes": GaussianNB(), "neighbours": KNeighborsClassifier()}.items():
    answers = cross_val_predict(model, X, y, cv=5)
    table = pd.crosstab(y, answers, rownames=["truth"], colnames=["answer"])
    words = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    table.rename(index=words.__getitem__, columns=words.__getitem__).to_csv(
        Path(__file__).with_name(f"{name}.csv")
    )
