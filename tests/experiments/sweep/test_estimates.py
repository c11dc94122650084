import pytest

from kss.experiments.sweep.estimates import estimate, t_critical
from kss.experiments.sweep.result import Run, average


@pytest.mark.parametrize(("freedom", "printed"), [(1, 12.706), (2, 4.303), (3, 3.182), (9, 2.262), (120, 1.980)])
def test_t_equals_the_printed_tables(freedom, printed):
    assert t_critical(freedom) == pytest.approx(printed, abs=5e-4)


def test_an_interval_needs_two_samples():
    assert estimate([4.0]).ci95 is None
    assert estimate([1.0, 2.0, 3.0]).ci95 == pytest.approx(4.303 / 3**0.5, abs=1e-3)


def test_differences_pair_seeds_and_pass_over_failed_runs():
    values = {
        ("a", "base"): [10, 20, 30],
        ("a", "new"): [11, None, 31],
        ("b", "base"): [0, 0, 0],
        ("b", "new"): [3, 9, 3],
    }
    runs = [
        Run(workload=w, policy=p, plugin_args={}, load=None, speedup=None, seed=seed, summary={"x": value})
        for (w, p), row in values.items()
        for seed, value in enumerate(row)
    ]
    means = {(mean.workload, mean.policy): mean for mean in average(runs, "base")}
    assert means["a", "base"].difference is None
    assert dict(means["a", "new"].difference) == {"mean": 1, "ci95": 0, "samples": 2}
    assert dict(means[None, "new"].difference) == {"mean": 2, "ci95": 0, "samples": 2}
    assert means[None, "base"].value.mean == 10
