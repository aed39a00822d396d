"""A scikit-learn transformer that merges the levels of categorical columns."""

import datetime
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from lp.deficiency.certificate import merge_rows
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Run,
    Transition,
    as_generator,
    check_choice,
    check_integer,
    check_jobs,
    check_number,
    check_size,
    listing,
    refuse_missing,
    sufficient_classes,
    trusted,
)
from transitions.features._learn import learn_features
from transitions.learning import all_or_nothing, as_sample_weight, deal, refuse_gaps


class DeficiencyEncoder(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Merge the levels of each categorical column into a few that lose little about the class.

    Each column becomes a column of integer codes. Its levels are partitioned by
    :func:`~transitions.features.learn_features`, with the classes' frequencies as the prior. The
    columns are treated one at a time, so what they say only together may be lost. Encode the
    training rows with :meth:`fit_transform`, as a Pipeline does: it keeps each row's own label out
    of its code.

    Parameters
    ----------
    n_features : int
        The most codes for one column.
    smoothing : float
        The number of imaginary samples that each level gets, spread over the classes by their
        frequencies. It draws rare levels towards saying nothing.
    min_frequency : float
        The levels of a column that have fewer samples than this are pooled, and share a code.
    handle_unknown : {"neutral", "error"}
        What ``transform`` does with a level that ``fit`` did not see: give it the code whose class
        distribution is nearest to the prior, or refuse. Missing values (None, NaN, NA, NaT) are
        one level, which is unknown unless ``fit`` saw it.
    n_restarts : int
        The number of random starts for each column.
    n_jobs : int, optional
        The number of joblib workers for the columns.
    random_state : int, Generator or RandomState, optional
        For the random starts, and the folds of :meth:`fit_transform`.
    time_limit : float, optional
        Seconds for all the columns. When they run out, the codes are the best so far.
    progress : bool
        Count the columns on stderr during a long fit.

    Attributes
    ----------
    categories_ : list of arrays
        The levels of each column, sorted, with NaN last if any value was missing.
    codes_ : list of arrays
        The code of each of those levels. Codes rise with the mean position of the class in
        ``classes_``, so for two classes with the rate of the second.
    unknown_codes_ : array, shape (n_features_in_,)
        The code of an unknown level in each column.
    deficiencies_ : array, shape (n_features_in_,)
        For each column, the most that a loss in [0, 1] loses by the merging, on the smoothed
        training counts.
    classes_ : array
    n_features_in_ : int
    feature_names_in_ : array
        Only if X had column names that are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> import transitions as tr
    >>> X = pd.DataFrame({"town": ["Ayr", "Bath", "Cork", "Derry"] * 5})
    >>> encoder = tr.DeficiencyEncoder(n_features=2).fit(X, [0, 1, 0, 1] * 5)
    >>> encoder.transform(X[:4]).ravel()
    array([0, 1, 0, 1])
    >>> encoder.deficiencies_.round(6)
    array([0.])
    """

    def __init__(
        self,
        n_features: int = 8,
        *,
        smoothing: float = 1.0,
        min_frequency: float = 0,
        handle_unknown: str = "neutral",
        n_restarts: int = 4,
        n_jobs: int | None = None,
        random_state: Any = None,
        time_limit: float | None = None,
        progress: bool = True,
    ) -> None:
        self.n_features = n_features
        self.smoothing = smoothing
        self.min_frequency = min_frequency
        self.handle_unknown = handle_unknown
        self.n_restarts = n_restarts
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.time_limit = time_limit
        self.progress = progress

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the codes.

        Parameters
        ----------
        X : array or DataFrame, shape (samples, columns)
            The levels.
        y : array, shape (samples,)
            The classes.
        sample_weight : array, optional
            A weight counts as that many samples.

        Returns
        -------
        self
        """
        run = Run("merging levels", self.time_limit, self.progress)
        least = check_number(self.min_frequency, "min_frequency", 0)
        z = check_integer(self.n_features, "n_features")
        smoothing = check_number(self.smoothing, "smoothing", 0)
        n_restarts = check_integer(self.n_restarts, "n_restarts", 0)
        check_choice(self.handle_unknown, "handle_unknown", ("neutral", "error"))
        check_jobs(self.n_jobs)
        refuse_gaps(X, y)
        columns = self._columns(X, y=y, reset=True)
        y = column_or_1d(y, warn=True)
        check_consistent_length(columns[0], y)
        refuse_missing(y, "y")
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        weights = as_sample_weight(sample_weight, len(y))
        used = weights > 0
        labels, classes = np.unique(y[used], return_inverse=True)

        tables = [
            _counts(column[used], classes, weights[used], self._name(j))
            for j, column in enumerate(columns)
        ]
        seed = _seed(self.random_state)
        with run:
            jobs = [(x, z, smoothing, least, n_restarts, seed, run.share(1)) for _, x in tables]
            codes, unknown, deficiencies = zip(*run.map(_merge, jobs, self.n_jobs), strict=True)
        self.classes_ = labels
        self.categories_, self.codes_ = [levels for levels, _ in tables], list(codes)
        self.unknown_codes_, self.deficiencies_ = np.array(unknown), np.array(deficiencies)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Learn the codes, and encode the training rows by cross-fitting.

        A rare level's code is largely its own rows' labels, so the next model would trust it too
        much. Here the rows are dealt to five folds, and a row gets the code whose class
        distribution is nearest to that of its level in the other folds. So the result can differ
        from ``fit(X, y).transform(X)``, except in a column of at most ``n_features`` levels.

        Parameters
        ----------
        X, y, sample_weight : array
            As in :meth:`fit`.

        Returns
        -------
        array of integers
            In the shape of ``X``.
        """
        columns = self.fit(X, y, sample_weight)._columns(X, reset=False)
        encoded = self._encoded(columns)
        weights = as_sample_weight(sample_weight, len(encoded))
        used = np.flatnonzero(weights)
        classes = np.searchsorted(self.classes_, column_or_1d(y)[used])
        folds = deal(
            np.random.default_rng(_seed(self.random_state)).permutation(len(used)), classes
        )
        for j, codes in enumerate(self.codes_):
            if len(codes) > self.n_features:
                rows = _levels(columns[j][used], self._name(j))[0]
                encoded[used, j] = self._held_out(codes, rows, classes, weights[used], folds)
        return encoded

    def _held_out(
        self, codes: Array, rows: Array, classes: Array, weights: Array, folds: Array
    ) -> Array:
        """The code of each sample of one column, whose level is in ``rows``, from the other folds.

        Codes learned anew for each fold would not mean what they mean in :meth:`transform`.
        """
        pools = _pools(np.bincount(rows, weights), self.min_frequency)
        rows, shape = pools[rows], (pools.max() + 1, len(self.classes_))
        counts = _table(rows, classes, weights, shape)
        prior = counts.sum(axis=0) / counts.sum()
        of_pool = codes[np.unique(pools, return_index=True)[1]]
        centres = _posteriors(merge_rows(counts + self.smoothing * prior, of_pool), prior)
        result = np.empty_like(rows)
        for fold in np.unique(folds):
            held = folds == fold
            others = _table(rows[~held], classes[~held], weights[~held], shape)
            posteriors = _posteriors(others + self.smoothing * prior, prior)
            result[held] = _nearest(posteriors, centres)[rows[held]]
        return result

    def transform(self, X: Any) -> Array:
        """Replace each level by its code.

        Parameters
        ----------
        X : array or DataFrame, shape (samples, columns)
            The levels.

        Returns
        -------
        array of integers
            In the same shape.
        """
        check_is_fitted(self, "codes_")
        refuse_gaps(X)
        return self._encoded(self._columns(X, reset=False))

    def _encoded(self, columns: list[Array]) -> Array:
        encoded = []
        for j, column in enumerate(columns):
            rows, levels = _levels(column, self._name(j))
            known = pd.Index(self.categories_[j], dtype=object, tupleize_cols=False)
            places = known.get_indexer(pd.Index(levels, dtype=object, tupleize_cols=False))
            if self.handle_unknown == "error" and (places < 0).any():
                raise ValueError(
                    f"{self._name(j)} has {listing(levels[places < 0])}, which fit did not see. "
                    'Use handle_unknown="neutral" to encode unknown levels.'
                )
            encoded.append(
                np.where(places < 0, self.unknown_codes_[j], self.codes_[j][places])[rows]
            )
        return np.column_stack(encoded)

    def _columns(self, X: Any, **options: Any) -> list[Array]:
        """X by columns, each with values of its own type."""
        if isinstance(X, pd.DataFrame) and X.size:
            columns = [column.to_numpy(dtype=object) for _, column in X.items()]
        elif isinstance(X, np.ndarray) and X.dtype.kind in "mM" and X.ndim == 2 and X.size:
            columns = [pd.Index(column).to_numpy(dtype=object) for column in X.T]  # not integers
        else:
            dtype = object if isinstance(X, list | tuple) else None  # or NaN becomes "nan"
            columns = list(check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self).T)
        validate_data(self, X, skip_check_array=True, **options)
        return columns

    def _name(self, j: int) -> str:
        return f"Column {getattr(self, 'feature_names_in_', range(j + 1))[j]!r} of X"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _seed(random_state: Any) -> int:
    """One seed for every column, so that a column's codes do not depend on the other columns."""
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(2**31 - 1)
    return int(as_generator(random_state, "random_state").integers(2**31))


def _as_pandas(value: Any) -> Any:
    if isinstance(value, np.datetime64 | datetime.date):
        return pd.Timestamp(value)
    return pd.Timedelta(value) if isinstance(value, np.timedelta64) else value


def _levels(column: Array, name: str) -> tuple[Array, Array]:
    """Each sample's level, and the levels in order, with one NaN for all that are missing."""
    if column.dtype == object:  # A date is one level, whichever type holds it.
        column = np.frompyfunc(_as_pandas, 1, 1)(column)
    try:
        rows, levels = pd.factorize(column.astype(column.dtype.newbyteorder("=")), sort=True)
    except TypeError as error:
        raise TypeError(f"{name}: the argument must be a string or a number ({error}).") from None
    if (rows < 0).any():
        return np.where(rows < 0, len(levels), rows), np.append(levels.astype(object), np.nan)
    return rows, levels.astype(object)


def _counts(column: Array, classes: Array, weights: Array, name: str) -> tuple[Array, Array]:
    """The levels, and their weights in each class."""
    rows, levels = _levels(column, name)
    shape = len(levels), int(classes.max()) + 1
    check_size(shape[0] * shape[1], f"{name} against y", "Bin the column or the classes.")
    return levels, _table(rows, classes, weights, shape)


def _table(rows: Array, classes: Array, weights: Array, shape: tuple[int, int]) -> Array:
    counts = np.zeros(shape)
    np.add.at(counts, (rows, classes), weights)
    return counts


def _pools(sizes: Array, least: float) -> Array:
    """A number for each level, which those of fewer than ``least`` samples share."""
    return np.unique(np.where(sizes < least, -1, np.arange(len(sizes))), return_inverse=True)[1]


def _posteriors(joint: Array, prior: Array) -> Array:
    """Each row as a distribution over the classes; the prior, if it is empty."""
    sizes = joint.sum(axis=1, keepdims=True)
    return np.divide(joint, sizes, out=np.tile(prior, (len(joint), 1)), where=sizes > 0)


def _nearest(posteriors: Array, centres: Array) -> Array:
    return pairwise_distances_argmin(posteriors, centres, metric="manhattan")


def _experiment(joint: Array) -> Transition:
    return trusted(joint / joint.sum(axis=0), Axis(joint.shape[1]), Axis(len(joint)))


def _merge(
    counts: Array, z: int, smoothing: float, least: float, n_restarts: int, seed: int, clock: Clock
) -> tuple[Array, int, float]:
    """The levels' codes, the code for an unknown level, and the deficiency."""
    prior = counts.sum(axis=0) / counts.sum()
    pools = _pools(counts.sum(axis=1), least)
    smoothed = merge_rows(counts, pools) + smoothing * prior
    # Levels that say the same about the class must share a code, and many rare ones do.
    alike = sufficient_classes(_experiment(smoothed))
    reduced = _experiment(merge_rows(smoothed, alike))
    features = learn_features(
        reduced,
        z,
        prior,
        deterministic=True,
        n_restarts=n_restarts,
        rng=seed,
        time_limit=clock.time_left,
        progress=False,
    )
    labels = features.encoder.matrix.argmax(axis=0)[alike]
    posteriors = _posteriors(merge_rows(smoothed, labels), prior)
    codes = np.argsort(np.argsort(posteriors @ np.arange(len(prior)), kind="stable"))
    neutral = _nearest(prior[None], posteriors)[0]
    return codes[labels][pools], int(codes[neutral]), features.value
