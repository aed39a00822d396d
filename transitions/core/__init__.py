"""Transitions, losses, priors and risks, and the input checks that every topic shares."""

from transitions.core import channels
from transitions.core._axis import (
    Axis,
    as_samples,
    is_default_index,
    listing,
    refuse_missing,
    shared_axis,
)
from transitions.core._csv import read_csv, read_oriented
from transitions.core._display import clipped, html_view, progress_bar, table_text
from transitions.core._errors import (
    MAX_ENTRIES,
    AccuracyWarning,
    OrientationWarning,
    TooLargeError,
    as_generator,
    check_choice,
    check_integer,
    check_jobs,
    check_number,
    check_size,
    warn,
)
from transitions.core._estimators import all_or_nothing, as_sample_weight, canonical
from transitions.core._loss import Loss, LossLike, as_loss
from transitions.core._mixture import mixture
from transitions.core._numbers import frozen, rational, read_table
from transitions.core._risk import (
    DecisionRule,
    bayes_risk,
    bayes_rule,
    minimax_risk,
    minimax_rule,
    mutual_information,
)
from transitions.core._stochastic import as_prior
from transitions.core._transition import (
    Seed,
    Transition,
    TransitionLike,
    aligned,
    as_transition,
    exact_matrix,
    from_numbers,
    indicator,
    trusted,
)
