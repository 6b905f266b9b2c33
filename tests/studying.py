"""What the tests of studies share: users' methods, and a way to run a study without its report."""

from pathlib import Path

from offgap.comparisons.runner import load_study, open_runner
from offgap.comparisons.studies.tasks.context import WorkerContext

METHODS = """
import ctypes, os, random, sys, time
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent

def idle(instance, batch=0):
    nothing = np.zeros((instance.slots, instance.devices), int)
    return {"place": nothing, "batch": nothing + batch}

def logged(instance, seed, pause=0.0, batch=0):
    time.sleep(pause)
    with open(HERE / "calls.log", "a") as log:
        print(instance.fingerprint, seed, batch, os.getpid(), file=log)
    print("a method may print")
    return idle(instance, random.choice([10, 20, 30]) + 10 * np.random.randint(5))

def raises(instance): raise KeyError("no such thing")
def exits(instance): sys.exit(4)
def hangs(instance): time.sleep(1000)
def crashes(instance): ctypes.string_at(0)
def reads(instance): return input()
def writes_array(instance): instance.task_bits[0, 0] = 0
def forces_key(instance):
    vars(instance)["penalty_j"] = 0.0
    return idle(instance)
def writes_meta(instance):
    instance.meta["name"] = "other"
    return idle(instance)
def malformed(instance): return {"place": [1], "batch": [0]}
def returns_nothing(instance): pass

def load(point, seed):
    rng = np.random.default_rng(seed)
    return lambda seen: np.r_[np.zeros(point["devices"], int), rng.integers(11, size=len(seen))]
"""
TINY = {"family": "joint", "devices": 3, "cells": 2, "slots": 3, "count": 2}


def run(study, folder=None, jobs=1, scheduler=None):
    with open_runner(folder, jobs, scheduler) as runner:
        return runner.run([load_study(study)], report=False)[0].runs


def noting_tasks(monkeypatch):
    """A list that gets each task which is performed in this process from now on."""
    performed, perform = [], WorkerContext.perform

    def noting(context, task):
        performed.append(task)
        return perform(context, task)

    monkeypatch.setattr(WorkerContext, "perform", noting)
    return performed


def calls():
    log = Path("calls.log")
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []
