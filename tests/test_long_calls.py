"""Every call that can take long takes ``time_limit`` and ``progress``."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

PAGE = (Path(__file__).parent.parent / "docs/api.rst").read_text(encoding="utf-8")

# A new function is long until it is entered here. These take a few passes over their input,
# or solve one small program, or draw.
QUICK = {
    "": "bayes_risk bayes_rule contraction corrected_loss divergence estimate_corruption "
    "from_predictions load_certificate mixture mutual_information read_csv read_predictions "
    "reconstruction",
    "features": "entropy_bound feature_gap generic_features reconstruction_error stacked_bound",
    "labels": "bernstein_factor clean_accuracy clean_accuracy_scorer corrected_targets difficulty "
    "immunity likelihoods misspecification_bound posterior regret_lower_bound "
    "regret_upper_bound canonical_loss immune_losses",
    "mcf": "corrupt expected_loss expected_loss_gradient",
    "mean": "merge unhinged_loss",
    "pacbayes": "annealed_bound annealed_risk bayes_posterior bounded_loss_bound certify "
    "expected_gap_bound fast_rate_bound gibbs_posterior kl_bound kl_divergence "
    "predictive_decision",
    "theorems": "catalogue",
}
MAKERS = {"channels", "models", "plot", "theorems.strategies"}


def functions():
    found = {("", name) for name in re.findall(r"autofunction:: (\w+)", PAGE)}
    for module in set(re.findall(r"automodule:: transitions\.(\S+)", PAGE)) - MAKERS:
        names = resolve_name(f"transitions.{module}").__all__
        found |= {(module, name) for name in names if ("", name) not in found}
    return sorted(found)


def test_long_calls_take_both():
    lacking, long = [], 0
    for module, name in functions():
        value = resolve_name(".".join(filter(None, ["transitions", module, name])))
        if inspect.isfunction(value) and name not in QUICK.get(module, "").split():
            long += 1
            if not {"time_limit", "progress"} <= set(inspect.signature(value).parameters):
                lacking.append(name)
    assert long > 20 and not lacking


@pytest.mark.parametrize("library", ["tqdm", "KeyboardInterrupt"])
def test_only_the_run_draws_bars_and_catches_ctrl_c(library):
    root = Path(__file__).parent.parent
    paths = [*(root / "transitions").rglob("*.py"), *(root / "lp").rglob("*.py")]
    users = {path for path in paths if library in path.read_text(encoding="utf-8")}
    assert {path.stem for path in users if path.parent.name != "cli"} == {"_run"}
