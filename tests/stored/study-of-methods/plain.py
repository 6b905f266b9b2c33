import helper
import numpy as np


def decide(instance):
    with open("calls.log", "a") as log:
        print("plain", file=log)
    nothing = np.zeros((instance.slots, instance.devices), int)
    return {"place": nothing, "batch": nothing + helper.BATCH}


def load(point, seed):
    return lambda seen: np.zeros(2 * point["devices"], int)
