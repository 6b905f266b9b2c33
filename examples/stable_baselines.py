"""Train Stable-Baselines3's PPO in an offgap environment, and measure its optimality gap.

Needs `pip install stable-baselines3`.
"""

from offgap.comparisons import compare, summarise
from offgap.formulations import generate
from offgap.learners import env_policy, make_env
from stable_baselines3 import PPO

SETTINGS = {"preset": "shared", "devices": 4, "cells": 2, "slots": 10}


def main(steps=60_000):
    env = make_env("joint", **SETTINGS)
    model = PPO("MlpPolicy", env, gamma=0.8, n_steps=512, learning_rate=1e-3, seed=0, device="cpu")
    model.learn(steps)
    unseen = [generate("joint", seed=seed, **SETTINGS) for seed in range(10)]
    return compare(unseen, [env_policy(model, "ppo"), "greedy", "random"], gap=1e-3)


if __name__ == "__main__":
    print(summarise(main())[["cost", "gap_low", "gap_high", "seconds"]])
