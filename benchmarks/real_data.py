"""Samples on AlpacaEval's scores and a caption contest's votes. Run: python benchmarks/real_data.py"""

import numpy as np
import pandas as pd
from report import SEED, data_file, mean, outcome, show

import armwise as aw


def alpaca_eval():
    if not (path := data_file("alpaca_eval/scores_long.csv")):
        return
    scores = pd.read_csv(path).pivot(index="model", columns="example_id", values="score").dropna(axis="columns")
    rest = scores.drop(scores.mean(axis="columns").nlargest(2).index)
    for models, table in {"all": scores, "without the top two": rest}.items():
        for exact in (False, True):
            runs = aw.simulate(aw.problems.table(table), exact=exact, runs=2000, seed=SEED)["auto"]
            yield {"models": models, "cells": int(table.size), "`exact`": str(exact), **outcome(runs)}


def caption_contest():
    if not (path := data_file("caption_contest/690_summary_KLUCB.csv")):
        return
    votes = pd.read_csv(path)[["unfunny", "somewhat_funny", "funny"]].to_numpy()
    votes = np.random.default_rng(SEED).permutation(votes)  # the file is sorted best first
    runs = aw.simulate(aw.problems.discrete([1, 2, 3], votes), runs=400, seed=SEED)["auto"]
    median, high, most = (int(samples) for samples in np.quantile(runs.samples, [0.5, 0.9, 1]))
    yield {
        **outcome(runs),
        "median": median,
        "90%": high,
        "most": most,
        "samples when right": mean(runs.samples[runs.correct]),
    }


if __name__ == "__main__":
    show("AlpacaEval, δ = 0.05", alpaca_eval())
    show("Caption contest 690, δ = 0.05", caption_contest())
