"""What the estimators share: reading the data, and predicting from the weights."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from lp.numerics.types import Array
from transitions.learning import canonical, refuse_gaps
from transitions.mcf._noise import Matrix, Noise, column_names, for_data

_LARGEST = 1e100  # of a feature, whose square must be summed without overflow


class LinearModel(BaseEstimator):
    """Linear scores of dense or sparse features."""

    coef_: Array
    intercept_: Any

    def _training_data(self, X: Any, y: Any, **options: Any) -> tuple[Matrix, Matrix]:
        refuse_gaps(X, y)
        self._columns = column_names(X)  # feature_names_in_ has only those that are strings.
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, **options)
        X = canonical(X)
        if (size := abs(X.data if sparse.issparse(X) else X).max(initial=0)) > _LARGEST:
            raise ValueError(f"X has an entry of size {size:g}, past {_LARGEST:g}. Rescale it.")
        return X, y

    def _noise_for(self, noise: Noise, X: Matrix) -> Noise:
        return for_data(noise, X, self._columns)

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")
        refuse_gaps(X)
        X = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)
        return X @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _is_logistic(model: Any) -> bool:
    if model.loss != "logistic":
        raise AttributeError(f'Probabilities need loss="logistic"; got {model.loss!r}.')
    return True


class LinearClassifier(ClassifierMixin, LinearModel):
    """Predictions from fitted weights."""

    classes_: Array

    def decision_function(self, X: Any) -> Array:
        """The score of each class on the features as given; of the second, if there are two.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array of shape (n_samples, n_classes) or (n_samples,)
            The scores.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _class_scores(self, X: Any) -> Array:
        scores = self._scores(X)
        return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest score.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array of shape (n_samples,)
            The labels.
        """
        best = self._class_scores(X).argmax(axis=1)
        return self.classes_[best]

    @available_if(_is_logistic)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of :meth:`predict_proba`.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array of shape (n_samples, n_classes)
            A row for each sample.
        """
        return log_softmax(self._class_scores(X), axis=1)

    @available_if(_is_logistic)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``. Logistic loss only.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array of shape (n_samples, n_classes)
            A row for each sample.
        """
        return np.exp(self.predict_log_proba(X))
