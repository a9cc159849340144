"""How often each finding is raised on tables with its fault planted, and on clean tables.

python scripts/finding_rates.py [--repeats 60] [--only CODE] [--only clean]
"""

import argparse
from collections import Counter

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

import slopewise as sw

ROWS = 600
BOTH, LINEAR, LOGISTIC = ("linear", "logistic"), ("linear",), ("logistic",)
# Rows of a clean table, and the share of the repeats that it gets.
CLEAN_SIZES = {300: 2, 1_000: 2, 10_000: 1, 100_000: 0.2, 1_000_000: 0.05}


class Table:
    """A seeded clean table, to plant a fault in: five correlated numbers and a category."""

    def __init__(self, task, seed, rows=ROWS):
        self.task, self.rows, self.options = task, rows, {}
        self.rng = rng = np.random.default_rng([seed, rows])
        numbers = 0.84 * rng.normal(size=(5, rows)) + 0.55 * rng.normal(size=rows)
        self.x = dict(zip("abcde", numbers, strict=True))
        self.x["kind"] = rng.choice(["p", "q", "r", "s"], rows, p=[0.4, 0.3, 0.2, 0.1])
        self.noise = rng.normal(size=rows) if task == "linear" else rng.logistic(size=rows)
        self.signal = numbers.T @ [1.0, -0.7, 0.5, 0.3, 0.0] + 0.6 * (self.x["kind"] == "q") - 0.3
        self.y = None

    def __getitem__(self, name):
        return self.x[name]

    def target(self):
        """Settle the target from the signal and the noise, unless it is settled already."""
        if self.y is None:
            latent = self.signal + self.noise
            self.y = latent if self.task == "linear" else 1.0 * (latent > 0)
        return self.y

    def take(self, rows):
        self.y = self.target()[rows]
        self.x = {name: values[rows] for name, values in self.x.items()}

    def columns(self):
        return {**self.x, "y": self.target()}

    def fit(self):
        return sw.fit(self.columns(), target="y", **self.options)

    def normal(self, scale=1.0):
        return scale * self.rng.normal(size=self.rows)

    def labels(self, prefix, count):
        return np.char.add(prefix, self.rng.integers(count, size=self.rows).astype(str))


PLANTS = []


def plant(code, tasks=BOTH):
    """Register a way to plant a fault, which the function's name describes."""

    def register(change):
        PLANTS.extend((code, change.__name__.replace("_", " "), task, change) for task in tasks)
        return change

    return register


@plant("curvature")
def a_square(t):
    t.signal += 0.8 * (t["a"] ** 2 - 1)


@plant("curvature")
def a_u_in_a_column_with_no_slope(t):
    t.signal += 2 * (np.abs(t["e"]) - 0.8)


@plant("curvature")
def a_wave(t):
    t.signal += 2 * np.sin(2 * t["b"])


@plant("curvature")
def a_log(t):
    t.signal += 1.5 * t["a"]
    t.x["a"] = np.exp(1.3 * t["a"])


@plant("curvature")
def a_product(t):
    t.signal += 1.2 * t["a"] * t["c"]


@plant("uneven_spread", LINEAR)
def noise_that_grows_with_a_column(t):
    t.noise *= np.exp(0.5 * t["e"])


@plant("uneven_spread", LINEAR)
def noise_that_grows_with_the_mean(t):
    t.noise *= 0.3 + 2 * expit(1.5 * t.signal)


@plant("uneven_spread", LINEAR)
def noise_at_both_ends_of_a_column(t):
    t.noise *= 0.3 + np.abs(t["b"])


@plant("uneven_spread", LINEAR)
def one_noisy_level(t):
    t.noise *= np.where(t["kind"] == "r", 3, 1)


@plant("skewed_target", LINEAR)
def a_lognormal_target(t):
    t.y = np.exp(0.5 * t.target())


@plant("skewed_target", LINEAR)
def a_gamma_target(t):
    t.y = t.rng.gamma(2, np.exp(0.4 * t.signal))


@plant("skewed_target", LINEAR)
def amounts_with_zeros(t):
    t.y = np.floor(np.exp(0.7 * t.target()))


@plant("dependent_rows")
def errors_in_series(t):
    t.noise = 1.5 * lfilter([0.6], [1, -0.8], t.normal())


@plant("dependent_rows")
def errors_in_series_with_a_day(t):
    errors_in_series(t)
    t.x["e"] = 19_000.0 + np.arange(t.rows)


@plant("dependent_rows")
def repeated_rows(t):
    t.take(t.rng.permutation(np.arange(t.rows) % 400))


@plant("dependent_rows")
def shuffled_numbered_entities(t):
    t.x["e"] = t.rng.integers(60, size=t.rows)
    t.signal += 2 * t.rng.normal(size=60)[t["e"]]


@plant("dependent_rows")
def named_entities(t):
    t.x["patient"] = t.labels("P", 40)
    t.signal += t.rng.normal(size=40)[np.unique(t["patient"], return_inverse=True)[1]]
    del t.x["e"]


@plant("influential_rows")
def one_far_row(t):
    t.target()[7] = 0
    t["a"][7] = 40


@plant("influential_rows")
def five_rows_that_mask_each_other(t):
    t.target()[:500:100] = -5 if t.task == "linear" else 0
    t["a"][:500:100] = 12


@plant("influential_rows", LINEAR)
def a_slipped_decimal_point(t):
    t.target()[7] = 60


@plant("collinear")
def a_near_copy(t):
    t.x["e"] = t["a"] + t.normal(0.1)


@plant("collinear")
def a_near_sum(t):
    t.x["e"] = t["a"] + t["b"] + t["c"] + t.normal(0.3)


@plant("collinear")
def a_number_that_follows_a_category(t):
    t.x["e"] = np.unique(t["kind"], return_inverse=True)[1] + t.normal(0.1)


@plant("aliased")
def a_copy_in_other_units(t):
    t.x["e"] = 32 + 1.8 * t["a"]


@plant("aliased")
def an_indicator_of_a_level(t):
    t.x["e"] = 1.0 * (t["kind"] == "q")


@plant("aliased")
def a_sum_under_ridge(t):
    t.x["e"], t.options = t["a"] + t["b"], {"alpha": 1.0}


@plant("constant")
def one_number(t):
    t.x["e"] = np.full(t.rows, 7.5)


@plant("constant")
def one_label(t):
    t.x["e"] = np.full(t.rows, "same")


@plant("identifier")
def a_label_for_each_row(t):
    t.x["e"] = np.char.add("case ", np.arange(t.rows).astype(str))


@plant("identifier")
def a_shuffled_row_counter(t):
    t.x["e"] = 1_000 + t.rng.permutation(t.rows)


@plant("leakage")
def the_target_with_a_little_noise(t):
    t.x["e"] = t.target() + t.normal(0.15)


@plant("leakage", LINEAR)
def a_transform_of_the_target(t):
    t.x["e"] = np.exp(t.target())


@plant("leakage", LINEAR)
def bands_of_the_target(t):
    t.x["e"] = np.array(["low", "middle", "high"])[np.digitize(t.target(), [-1, 1])]


@plant("leakage", LINEAR)
def a_total_that_holds_the_target(t):
    t.x["e"] = t.target() + 3 * t["d"]


@plant("leakage", LOGISTIC)
def a_status_that_is_nearly_always_right(t):
    t.x["e"] = np.where((t.target() == 1) ^ (t.rng.random(t.rows) < 0.02), "closed", "open")


@plant("leakage", LOGISTIC)
def a_number_known_for_only_one_class(t):
    t.x["e"] = np.where(t.target() == 1, t["e"], np.nan)


@plant("rare_levels")
def three_levels_of_two_rows(t):
    t["kind"][:6] = list("xxyyzz")


@plant("missing")
def gaps_in_a_tenth_of_a_column(t):
    t["b"][t.rng.random(t.rows) < 0.1] = np.nan


@plant("missing")
def gaps_in_half_of_a_column(t):
    t["b"][t.rng.random(t.rows) < 0.5] = np.nan


@plant("few_rows")
@plant("overfit")
def two_categories_of_80_levels(t):
    t.x |= {"d": t.labels("d", 80), "e": t.labels("e", 80)}
    t.options = {"penalty": "none"}


@plant("few_rows", LOGISTIC)
@plant("imbalance", LOGISTIC)
def about_4_in_100_positive(t):
    t.signal -= 3.6


@plant("imbalance", LOGISTIC)
def about_4_in_100_negative(t):
    t.signal += 3.8


@plant("no_better_than_baseline")
def a_target_of_pure_noise(t):
    t.signal[:] = 0


@plant("separation", LOGISTIC)
def a_cut_in_one_column(t):
    t.y = 1.0 * (t["a"] > 0.3)


@plant("separation", LOGISTIC)
def a_cut_in_a_sum(t):
    t.y = 1.0 * (t["a"] - t["c"] > 0.3)


@plant("separation", LOGISTIC)
def a_level_of_one_class(t):
    t.target()[t["kind"] == "s"] = 0


@plant("separation", LOGISTIC)
def an_amount_that_only_positives_have(t):
    t.x["e"] = np.maximum(t["e"] - 1, 0) * t.target()


@plant("miscalibrated", LOGISTIC)
def too_strong_a_ridge(t):
    t.options = {"alpha": 1_000.0}


@plant("miscalibrated", LOGISTIC)
def a_risk_that_falls_again(t):
    t.y = 1.0 * (t.rng.random(t.rows) < np.where((t["a"] > 0) & (t["a"] < 1.3), 0.9, 0.05))


@plant("miscalibrated", LOGISTIC)
def a_step_in_noisy_labels(t):
    t.y = 1.0 * (t.rng.random(t.rows) < np.where(t["a"] > 0, 0.88, 0.12))


@plant("not_converged")
def five_steps_of_descent(t):
    t.options = {"solver": "gd", "steps": 5}


def planted(change, task, seed):
    """Return a table with a fault planted in it."""
    table = Table(task, seed)
    change(table)
    return table


def planted_rates(code, change, task, repeats):
    """Return the shares of planted tables on which a finding is raised, and is a warning."""
    severities = Counter()
    for seed in range(repeats):
        findings = planted(change, task, seed).fit().findings
        severities.update(each.severity for each in findings if each.code == code)
    return severities.total() / repeats, severities["warning"] / repeats


def clean_warnings(task, rows, repeats):
    """Return the codes of the warnings on each of some clean tables."""
    fits = (Table(task, 1_000 + seed, rows).fit() for seed in range(repeats))
    return [[each.code for each in fit.findings if each.severity == "warning"] for fit in fits]


def span(shares):
    """Return the least and the greatest of some shares."""
    return " to ".join(dict.fromkeys(f"{each:.0%}" for each in (min(shares), max(shares))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=60)
    parser.add_argument("--only", action="append", help="a finding's code, or clean")
    call = parser.parse_args()
    print("| finding | planted as | raised | as a warning |\n" + "| --- " * 4 + "|")
    for code in sorted({each[0] for each in PLANTS if not call.only or each[0] in call.only}):
        own = [each for each in PLANTS if each[0] == code]
        rates = [planted_rates(code, change, task, call.repeats) for _, _, task, change in own]
        raised, warned = map(span, zip(*rates, strict=True))
        ways = "; ".join(dict.fromkeys(how for _, how, _, _ in own))
        print(f"| `{code}` | {ways} | {raised} | {warned} |", flush=True)
    if call.only and "clean" not in call.only:
        return
    print("\n| clean rows | task | tables | with a warning | which |\n" + "| --- " * 5 + "|")
    for rows, share in CLEAN_SIZES.items():
        for task in BOTH:
            found = clean_warnings(task, rows, max(round(share * call.repeats), 1))
            which = Counter(code for codes in found for code in codes)
            told = ", ".join(f"`{code}` {count}" for code, count in which.most_common())
            warned = sum(map(bool, found)) / len(found)
            print(f"| {rows:,} | {task} | {len(found)} | {warned:.1%} | {told} |", flush=True)


if __name__ == "__main__":
    main()
