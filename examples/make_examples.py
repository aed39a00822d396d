"""Write the examples: what some classifiers answer on two of scikit-learn's data sets."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

words = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
X, y = load_digits(return_X_y=True)
predictions = pd.DataFrame({"truth": words[y]})
for name, model in {"naive_bayes": GaussianNB(), "neighbours": KNeighborsClassifier()}.items():
    predictions[name] = words[cross_val_predict(model, X, y, cv=5)]
    table = pd.crosstab(predictions["truth"], predictions[name]).loc[words, words]
    table.to_csv(Path(__file__).with_name(f"{name}.csv"))
predictions.to_csv(Path(__file__).with_name("predictions.csv"), index=False)

# Two classes: two models' probabilities of "malignant" and a third's labels, on held-out tumours.
X, y = load_breast_cancer(return_X_y=True, as_frame=True)
y = np.array(["malignant", "benign"])[y]
train, test, y_train, y_test = train_test_split(X, y, test_size=450, stratify=y, random_state=0)
scores = pd.DataFrame({"truth": y_test})
for name, columns in {"logistic": X.columns, "texture": ["mean texture"]}.items():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(train[columns], y_train)
    scores[name] = model.predict_proba(test[columns])[:, 1].round(4)
stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(train, y_train)
scores["stump"] = stump.predict(test)
scores.to_csv(Path(__file__).with_name("scores.csv"), index=False)
