"""A ball bearing with one fault, for the demo and for tests against physics."""

import numpy as np
from scipy import signal

BALLS, BALL_TO_PITCH = 9, 0.2
# Impacts for each turn of the shaft, from the bearing's geometry.
FAULT_ORDERS = {
    "outer": BALLS / 2 * (1 - BALL_TO_PITCH),
    "inner": BALLS / 2 * (1 + BALL_TO_PITCH),
    "ball": (1 - BALL_TO_PITCH**2) / BALL_TO_PITCH,
}
# How often in a turn the fault passes through the load zone.
LOAD_ORDERS = {"outer": 0.0, "inner": 1.0, "ball": (1 - BALL_TO_PITCH) / 2}
RESONANCES_HZ, QUALITY, SLIP = (2200.0, 3900.0), 12.0, 0.01


def simulate_bearing(
    fault: str, rpm: float, seconds: float, rng: np.random.Generator, rate: int = 12_000, severity: float = 1.0
) -> np.ndarray:
    """Acceleration in g. `fault` is "outer", "inner", "ball" or "normal"."""
    times, shaft_hz = np.arange(round(seconds * rate)) / rate, rpm / 60
    strikes = 0.1 * rng.standard_normal(len(times))
    if fault != "normal":
        gaps = rng.normal(1, SLIP, int(seconds * shaft_hz * FAULT_ORDERS[fault]) + 2) / (shaft_hz * FAULT_ORDERS[fault])
        moments = gaps.cumsum() - rng.random() * gaps[0]
        moments = moments[moments < times[-1]]
        load = 1 + 0.6 * np.cos(2 * np.pi * LOAD_ORDERS[fault] * shaft_hz * moments) * bool(LOAD_ORDERS[fault])
        strikes[(moments * rate).astype(int)] += 4 * severity * rpm / 1500 * load * rng.normal(1, 0.1, len(moments))
    rung = sum(signal.lfilter(*signal.iirpeak(hz, QUALITY, rate), strikes) for hz in RESONANCES_HZ)
    unbalance = 0.03 * (rpm / 1500) ** 2 * np.sin(2 * np.pi * (shaft_hz * times + rng.random()))
    return (rung + unbalance + 0.02 * rng.standard_normal(len(times))).astype(np.float32)
