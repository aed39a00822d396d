"""What the estimators share: linear fits, validation and sources of labels."""

from transitions.learning._estimators import (
    all_or_nothing,
    as_sample_weight,
    canonical,
    refuse_gaps,
    weighted_rows,
)
from transitions.learning._linear import (
    LinearFit,
    check_classes,
    columns_to_learn,
    fit_linear,
)
from transitions.learning._sources import (
    Corruptions,
    as_corruptions,
    as_per_label,
    as_reconstruction,
    classes_of,
    face_value,
    factorized,
    label_columns,
    source_title,
    split_by_source,
    warn_if_accuracy_misleads,
)
from transitions.learning._validation import (
    Fold,
    Validation,
    copies,
    deal,
    first_best,
    penalty_units,
    spreads,
    validation_folds,
)
