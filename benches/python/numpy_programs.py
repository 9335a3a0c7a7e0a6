"""The programs of suites/programs.rs as plain NumPy, for any namespace `xp`."""

import math
from typing import Any

RATE, VOLATILITY, SOFTENING = 0.02, 0.3, 0.01


def softmax(xp: Any, x: Any) -> Any:
    weights = xp.exp(x - x.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights


def layer_norm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    variance = xp.square(centred).mean(-1, keepdims=True)
    return centred / xp.sqrt(variance + 1e-5) * gain + bias


def call_price(xp: Any, erf: Any, spot: Any, strike: Any, years: Any) -> Any:
    def normal(d: Any) -> Any:
        return 0.5 * (1.0 + erf(d * math.sqrt(0.5)))

    spread = VOLATILITY * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (RATE + 0.5 * VOLATILITY**2) * years) / spread
    return spot * normal(d1) - strike * xp.exp(-RATE * years) * normal(d1 - spread)


def accelerations(xp: Any, positions: Any, masses: Any) -> Any:
    gaps = [line - line[:, None] for line in positions]
    squares = gaps[0] ** 2 + gaps[1] ** 2 + gaps[2] ** 2 + SOFTENING
    pulls = masses / (squares * xp.sqrt(squares))
    return xp.stack([(gap * pulls).sum(1) for gap in gaps])


def around(u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def relax(xp: Any, start: Any) -> Any:
    u, following = start.copy(), start.copy()
    for _ in range(50):
        xp.multiply(around(u), 0.25, out=following[1:-1, 1:-1])
        u, following = following, u
    return u
