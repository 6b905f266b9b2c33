"""The two models again, in plain loops straight from their equations. They share no code with
the evaluators."""

from math import log2


def joint_score(d, place, batch):
    def meets(value, floor):
        return value >= floor * (1 - 1e-9)

    def rate(link, pool, users, power, gain):
        band = link if pool is None else min(link, pool / users)
        return band * log2(1 + power * gain / (band * d.noise_w_per_hz))

    score = dict.fromkeys(["energy_j", "late", "overrun", "window_short", "slot_short"], 0)
    counted = [] if d.history is None else d.history.tolist()
    for t in range(d.slots):
        counted.append([0] * d.devices)
        for i in range(d.devices):
            j, h, power, hz = place[t][i], batch[t][i], d.power_w[i], d.device_hz[i]
            n, cycles = list(place[t]).count(j), d.task_cycles[t, i]
            if j == 0:
                busy = finish = cycles / hz
                score["energy_j"] += d.capacitance[i] * hz**2 * cycles
            else:
                gain = d.cell_gain[t, i, j - 1]
                busy = d.task_bits[t, i] / rate(d.cell_link_hz, d.cell_pool_hz, n, power, gain)
                finish = busy + cycles * (n if d.share_cell_cpu else 1) / d.cell_hz[j - 1]
                score["energy_j"] += power * busy
            score["late"] += finish > d.deadline_s[t, i] * (1 + 1e-9)
            if h:
                m = sum(1 for each in batch[t] if each)
                upload = d.model_bits / rate(
                    d.macro_link_hz, d.macro_pool_hz, m, power, d.macro_gain[t, i]
                )
                fit = d.sample_cycles[i] * h / hz
                score["energy_j"] += (
                    d.capacitance[i] * hz**2 * d.sample_cycles[i] * h + power * upload
                )
                if (busy + fit if j == 0 else max(busy, fit)) + upload <= d.slot_s * (1 + 1e-9):
                    counted[-1][i] = h
                else:
                    score["overrun"] += 1
        if len(counted) >= d.window:
            for i in range(d.devices):
                total = sum(row[i] for row in counted[-d.window :])
                score["window_short"] += not meets(total, d.window_samples)
        score["slot_short"] += not meets(sum(counted[-1]), d.slot_samples)
    breaches = score["late"] + score["window_short"] + d.devices * score["slot_short"]
    return score | {"cost": score["energy_j"] + (d.penalty_j or 0) * breaches}


def partial_score(d, offload, band, cpu, server, iterations, rounds):
    times, models, energy = [], [], 0
    for i in range(d.devices):
        work, power = iterations * d.cycles_per_bit[i] * d.data_bits[i], d.power_w[i]
        rate = band[i] * d.bandwidth_hz * log2(1 + power * d.gain[i] / d.noise_w)
        upload, hz = offload[i] * d.data_bits[i] / rate, cpu[i] * d.device_hz[i]
        serve = offload[i] * work / (server[i] * d.cell_hz[d.cell[i] - 1])
        times.append(max(upload + serve, (1 - offload[i]) * work / hz))
        models.append(d.model_bits / rate)
        energy += power * upload + d.capacitance[i] * (1 - offload[i]) * work * hz**2
    time = max(times)
    if d.problem == "p1":
        backhauls = []
        for j in set(d.cell - 1):
            share = sum(band[i] for i in range(d.devices) if d.cell[i] == j + 1)
            quality = log2(1 + d.cell_power_w[j] * d.backhaul_gain[j] / d.noise_w)
            backhauls.append(d.model_bits / (d.bandwidth_hz * share * quality))
            energy += d.cell_power_w[j] * backhauls[-1]
        time += max(models) + max(backhauls)
        energy += sum(power * model for power, model in zip(d.power_w, models, strict=True))
    cost = rounds * (d.time_weight * time + (1 - d.time_weight) * energy)
    return {"cost": cost, "time_s": time, "energy_j": energy}
