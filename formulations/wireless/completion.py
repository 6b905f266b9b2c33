"""The best shares of time for given modes. This concave problem comes down to one equation.

Let λ be the multiplier of the time constraint. For each unit of harvesting time, a device that
offloads then sends for t(λ), and earns g(λ) after paying for that time. So a = 1 / (1 + Σ t), and
λ is the marginal value of harvesting: λ = Σ c / (3 a^(2/3)) + Σ g. docs/exact-wireless.md has the
steps. The right side falls as λ grows, so there is one root.
"""

import math
from typing import Any

import numpy as np

from ..compiled import kernel
from ..quantities import Floats
from .physics import Coefficients


def best_shares(terms: Coefficients, offload: Any) -> tuple[Floats, Floats, Floats]:
    """For K rows of modes: the best objectives (K,), `harvest` (K,) and `send` (K, N)."""
    return _best_shares(*terms, np.array(offload, np.bool_, order="C"))


@kernel
def spectral_efficiency(price: float) -> float:
    """The y = ln(1 + SNR) at which one more unit of time is worth `price`, which is λ / b.

    It solves y − 1 + exp(−y) = price. Lambert's W gives that in closed form, but loses every
    digit at a small price.
    """
    if price > 36:
        return price + 1
    root = math.sqrt(2 * price)
    if price < 2:
        y = root * (1 + root * (1 / 6 + root * (1 / 36 + root * (1 / 270 + root / 4320))))
    else:
        y = price + 1 - math.exp(-price - 1)
    if root < 0.01:  # the series is exact to rounding
        return y
    for _ in range(4):  # Halley's method
        slope = -math.expm1(-y)
        error = y - slope - price
        step = error / (slope - 0.5 * error * (1 - slope) / slope)
        y -= step
        if abs(step) < 1e-5 * y:  # what is left is about its cube
            break
    return y


@kernel
def _best_shares(local: Any, band: Any, snr: Any, offload: Any) -> tuple[Any, Any, Any]:
    count, devices = offload.shape
    objectives, harvest, send = np.zeros(count), np.ones(count), np.zeros((count, devices))
    for row in range(count):
        local_sum, most_earned, band_sum = 0.0, 0.0, 0.0
        for i in range(devices):
            if offload[row, i]:
                most_earned += band[i] * snr[i]
                band_sum += band[i] * min(snr[i], 1.0)
            else:
                local_sum += local[i]
        if most_earned == 0:  # nobody gains from sending
            objectives[row] = local_sum
            continue

        # Newton's method on ln λ, kept inside a bracket by bisection.
        price = local_sum / 3 + band_sum / math.sqrt(1 + offload[row].sum())
        low, high = 0.0, math.inf
        time = offloaded = 0.0
        for _ in range(200):
            time = time_slope = earned = offloaded = 0.0
            for i in range(devices):
                if offload[row, i] and band[i] > 0:
                    y = spectral_efficiency(price / band[i])
                    inverse = 1 / math.expm1(y)  # 1 / SNR
                    send[row, i] = snr[i] * inverse
                    time += send[row, i]
                    time_slope -= send[row, i] * (1 + inverse) ** 2 / band[i]
                    earned += band[i] * send[row, i] / (1 + inverse)
                    offloaded += band[i] * send[row, i] * y
            local_value = local_sum / 3 * (1 + time) ** (2 / 3)
            value = local_value + earned
            if value > price:
                low = price
            else:
                high = price
            slope = 2 / 3 * local_value / (1 + time) * time_slope - time
            step = math.log(value / price) / (1 - slope * price / value)
            if abs(step) < 1e-13 or high - low < 1e-14 * low:
                break
            price *= math.exp(step)
            if not low < price < high:
                price = high / 16 if low == 0 else math.sqrt(low * min(high, 256 * low))

        harvest[row] = 1 / (1 + time)
        for i in range(devices):
            send[row, i] *= harvest[row]
        objectives[row] = local_sum * harvest[row] ** (1 / 3) + offloaded * harvest[row]
    return objectives, harvest, send


# Compile, or load from the cache, now: `seconds` must not count it.
best_shares(Coefficients(np.ones(1), np.ones(1), np.ones(1)), [[True]])
