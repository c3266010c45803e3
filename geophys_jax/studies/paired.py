"""The paired t-test and its effect size."""

import math
from typing import NamedTuple

import numpy as np
import scipy.stats


class PairedTest(NamedTuple):
    mean: float
    d: float  # Cohen's d for pairs: the mean difference over the differences' deviation.
    t: float
    df: int
    p: float  # Two-sided.


def paired_test(differences: np.ndarray) -> PairedTest:
    """NaNs are left out. Without two differences that differ, the statistics are NaN."""
    known = differences[~np.isnan(differences)]
    mean, df = float(known.mean()) if len(known) else math.nan, max(len(known) - 1, 0)
    if not df or not np.ptp(known):
        return PairedTest(mean, math.nan, math.nan, df, math.nan)
    test = scipy.stats.ttest_1samp(known, 0)
    d = mean / known.std(ddof=1)
    return PairedTest(mean, float(d), float(test.statistic), df, float(test.pvalue))
