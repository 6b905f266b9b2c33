"""The settings of `partial` and of its twin in words, for tables and axes."""

from ..family import Label

LABELS = {
    "devices": Label("number of devices"),
    "cells": Label("number of cells"),
    "device_hz": Label("CPU speed of a device", "Hz"),
    "cell_hz": Label("CPU speed of a cell's server", "Hz"),
    "power_w": Label("transmit power of a device", "W"),
    "capacitance": Label("switched capacitance"),
    "model_bits": Label("size of the model", "bit"),
    "cycles_per_bit": Label("computing load", "cycles/bit"),
    "cell_circle_m": Label("distance of the cells from the centre", "m"),
    "cell_range_m": Label("range of a cell", "m"),
    "time_weight": Label("weight of time in the cost"),
    "noise_w": Label("noise power", "W"),
    "rounds": Label("number of rounds"),
    "round_limit_s": Label("time limit of a round", "s"),
    "upload_limit_s": Label("time limit of an upload", "s"),
    "cell_power_w": Label("transmit power of a cell", "W"),
    "device_min_hz": Label("minimum CPU speed of a device", "Hz"),
    "data_bits": Label("size of a device's data", "bit"),
    "gain": Label("channel gain"),
    "square_m": Label("side of the area", "m"),
    "nearest_m": Label("minimum distance to a cell", "m"),
    "rayleigh_scale": Label("scale of the Rayleigh fading"),
    "twin.error": Label("relative error of the twin"),
    "twin.speed_m_s": Label("speed of the devices", "m/s"),
    "twin.interval_s": Label("time between rounds", "s"),
    "twin.memory": Label("memory of the devices' movement"),
    "twin.query_s": Label("delay of a query for each device", "s"),
}
