"""Processor time of the report page and of the commands on a stored experiment."""

import argparse
import os
import statistics
import tempfile
import time

import numpy as np
from report import command_seconds

import armwise as aw


def play(experiment, rounds, rng):
    while rounds > 0:
        decisions = experiment.ask_many(min(rounds, 2000))
        experiment.tell_many(decisions.ids, (rng.random(len(decisions)) < 0.1).astype(float))
        rounds -= len(decisions)


def page_seconds(experiment):
    result, start = experiment.result(), time.process_time()
    result.to_html()
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["ARMWISE_STORAGE"] = "runs.db"
        for name, decisions in [("warm-up", 100), ("default", arguments.decisions)]:
            experiment = aw.Experiment(list("abcd"), model=aw.Bernoulli(), storage="runs.db", name=name, seed=0)
            play(experiment, decisions, rng)
            first = page_seconds(experiment)
        play(experiment, 1000, rng)
        aw.Experiment.open("runs.db", "warm-up").allocate()  # so that no command compiles
        print(
            f"first page: {first:.3f} s\nnext page, 1,000 rewards later: {page_seconds(experiment):.3f} s", flush=True
        )
        lines = ["--help", "list", "ask", "ask -n 10000", f"tell {arguments.decisions + 1000} 1", "allocate"]
        lines += ["report page.html --force", *(f"export log.{kind} --force" for kind in ("csv", "jsonl", "parquet"))]
        for line in lines:
            seconds = statistics.median(command_seconds("-m", "armwise", *line.split()) for _ in range(arguments.runs))
            print(f"armwise {line}: {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
