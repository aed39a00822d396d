"""Transitions, losses, priors and risks, and the input checks that every topic shares."""

from transitions.core import channels
from transitions.core._access import (
    actions_of,
    exact_digits,
    inputs_of,
    is_sampled,
    items_of,
    operator_of,
    outputs_of,
    parameters_of,
    resolution,
    smallest_normal,
    sufficient_classes,
    with_items,
    with_outputs,
)
from transitions.core._algebra import compositions, count_compositions, multinomial
from transitions.core._axis import (
    Axis,
    as_samples,
    is_default_index,
    listing,
    plain,
    refuse_masked,
    refuse_missing,
    shared_axis,
)
from transitions.core._bounds import TOLERANCE, Bounded, Certified, Interval, describe, verdict
from transitions.core._count_labels import count_labels
from transitions.core._csv import is_saved
from transitions.core._display import (
    CONTROL,
    Shown,
    clipped,
    html_view,
    printable,
    table_text,
)
from transitions.core._distribution import axis_of, labelled
from transitions.core._errors import (
    MAX_ENTRIES,
    AccuracyWarning,
    OrientationWarning,
    TooLargeError,
    as_generator,
    check_choice,
    check_flag,
    check_integer,
    check_jobs,
    check_number,
    check_size,
    warn,
)
from transitions.core._exact import defer
from transitions.core._files import write_whole
from transitions.core._loss import Loss, LossLike, as_loss
from transitions.core._mixture import mixture
from transitions.core._numbers import EPSILON, fractions, frozen, rational, read_table
from transitions.core._risk import (
    DecisionRule,
    bayes_risk,
    bayes_rule,
    minimax_risk,
    minimax_rule,
    mutual_information,
)
from transitions.core._run import Run
from transitions.core._stochastic import as_prior, prior_both_ways, symbolic_prior
from transitions.core._symbols import (
    are_rational,
    expressions,
    is_symbolic,
    refuse_symbols,
    symbols_in,
    tidied,
    vanishes,
)
from transitions.core._transition import (
    Seed,
    Transition,
    TransitionLike,
    aligned,
    as_transition,
    entries_of,
    exact_matrix,
    from_count_table,
    from_numbers,
    from_saved,
    indicator,
    trusted,
)
from transitions.core.divergences import divergence
