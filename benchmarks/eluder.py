"""How often the least-squares confidence set loses the truth, and regret against its bounds."""

import numpy as np

import armwise as aw

RATES = np.random.default_rng(0).uniform(0.1, 0.9, (10, 6))
MODEL = aw.Hypotheses({h: {a: {1: p, 0: 1 - p} for a, p in enumerate(row)} for h, row in enumerate(RATES)})
POLICY = "least-squares-ucb"


def loses_truth(delta, seed, rounds=300):
    rng, policy = np.random.default_rng(seed), aw.policies.LeastSquaresUCB(delta)
    truth = int(rng.integers(len(RATES)))
    experiment = aw.Experiment(MODEL.actions, goal=aw.Earn(), model=MODEL, policy=policy, seed=seed)
    for _ in range(rounds):
        decision = experiment.ask()
        experiment.tell(decision.id, int(rng.random() < RATES[truth, decision.arm]))
        if truth not in experiment.confidence_set():
            return True
    return False


def main():
    print("eluder dimension:", aw.complexity.eluder_dimension(MODEL))
    for delta in (0.05, 0.5):
        print(f"delta {delta}: the truth left the set in {sum(loses_truth(delta, seed) for seed in range(400))} of 400")
    for horizon in (1000, 20_000):
        goal, bound = aw.Earn(horizon=horizon), aw.complexity.regret_bound(MODEL, horizon)
        study = aw.simulate(aw.problems.hypotheses(MODEL), goal=goal, policies=[POLICY, "thompson"], runs=500, seed=0)
        print(horizon, bound)
        for name in (POLICY, "thompson"):
            regret = study[name].regret
            print(f"  {name}: mean {regret.mean():.2f} ± {regret.std() / 500**0.5:.2f}, most {regret.max():.1f}")


if __name__ == "__main__":
    main()
