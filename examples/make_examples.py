"""Write the examples: what two classifiers answer on scikit-learn's handwritten digits."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

words = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
X, y = load_digits(return_X_y=True)
predictions = pd.DataFrame({"truth": words[y]})
for name, model in {"naive_bayes": GaussianNB(), "neighbours": KNeighborsClassifier()}.items():
    predictions[name] = words[cross_val_predict(model, X, y, cv=5)]
    table = pd.crosstab(predictions["truth"], predictions[name]).loc[words, words]
    table.to_csv(Path(__file__).with_name(f"{name}.csv"))
predictions.to_csv(Path(__file__).with_name("predictions.csv"), index=False)
