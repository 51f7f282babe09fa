"""Over random spaces and rules, every suggestion is in bounds, on the grid and within the rules.

Each rule is built around a planted point, so that the space is never empty, and is checked in exact
decimal arithmetic by Python's own parser.
"""

import math
import random
import re
from fractions import Fraction

import pytest

from leadline import Choice, Range


def exact(number):
    return Fraction(repr(number))


def random_parameter(rng):
    """A parameter, and one value that it takes."""
    kind = rng.choice(["plain", "log", "stepped", "integer", "listed", "levels"])
    if kind == "plain":
        low = round(rng.uniform(-50, 50), 5)
        spec = Range(low, low + 10 ** rng.uniform(-2, 2))
        return spec, rng.uniform(spec.low, spec.high)
    if kind == "log":
        low = 10 ** rng.uniform(-6, 0)
        return Range(low, low * 1000, log=True), low * 10 ** rng.uniform(0, 3)
    if kind in ("stepped", "integer"):
        step = 1 if kind == "integer" else rng.choice([0.1, 0.25, 0.003, 5.0])
        low, count = rng.randint(-8, 8) * exact(step), rng.randint(1, 30)
        value = float(low + rng.randint(0, count) * exact(step))
        high = float(low + count * exact(step))
        return Range(float(low), high, step=step, integer=kind == "integer"), value
    values = rng.sample(
        "abcdefg" if kind == "levels" else [0.5, 1, 2, 7, 30, 100], rng.randint(2, 5)
    )
    return Choice(values), rng.choice(values)


def random_rule(rng, space, planted):
    numbers = [name for name in space if not isinstance(planted[name], str)]
    categories = [name for name in space if name not in numbers]
    kind = rng.choice(["linear", "order", "curved", "forbidden", "conditional"])
    if kind in ("forbidden", "conditional") and categories:
        name = rng.choice(categories)
        level = rng.choice([value for value in space[name].values if value != planted[name]])
        other = rng.choice(categories if kind == "forbidden" else numbers or categories)
        if other in categories:
            return f"not ({name} == {level!r} and {other} == {rng.choice(space[other].values)!r})"
        return f"{name} != {level!r} or {other} >= {planted[other]!r}"
    if len(numbers) < 2:
        return None
    a, b = rng.sample(numbers, 2)
    if kind == "order":
        return f"{a} <= {b}" if planted[a] <= planted[b] else f"{a} > {b}"
    formula = f"{a} * {b} + {a} ** 2" if kind == "curved" else f"3 * {a} - 0.5 * {b}"
    value = eval(formula, dict(planted))
    return f"{formula} <= {value + 1e-6 + 0.01 * abs(value):.9f}"


def add_mixture(rng, space, planted, rules):
    parts = [f"m{i}" for i in range(rng.randint(3, 9))]
    step = rng.choice([None, 0.05, 0.1])
    space.update(dict.fromkeys(parts, Range(0, 1, step=step)))
    planted.update(zip(parts, [0.7, 0.3] + [0.0] * (len(parts) - 2), strict=True))
    rules.append(" + ".join(parts) + " == 1")
    if rng.random() < 0.5:
        rules.append(f"count_nonzero({', '.join(parts)}) <= {rng.randint(2, 3)}")
    if rng.random() < 0.5:
        rules += [f"{part} == 0 or {part} >= 0.2" for part in parts]


def assert_allowed(spec, value):
    if isinstance(spec, Choice):
        assert value in spec.values
        return
    assert spec.low <= value <= spec.high
    if spec.step:
        assert (exact(value) - exact(spec.low)) % exact(spec.step) == 0


def assert_obeyed(rule, point):
    """Exactly, but for the sum of a mixture, which continuous parts can only meet to rounding."""
    source = re.sub(r"(?<![\w.])\d[\d.]*(e-?\d+)?", r"F('\g<0>')", rule)
    names = {"F": Fraction, "count_nonzero": lambda *values: sum(v != 0 for v in values)}
    values = {k: v if isinstance(v, str) else exact(v) for k, v in point.items()}
    if rule.endswith("== 1"):
        assert abs(eval(source.split("==")[0], names | values) - 1) < 1e-11, (rule, point)
    else:
        assert eval(source, names | values), (rule, point)


@pytest.mark.parametrize("seed", range(60))
def test_suggestions_are_valid(lab, name, seed):
    rng = random.Random(seed)
    space, planted, rules = {}, {}, []
    for i in range(rng.randint(1, 7)):
        space[f"p{i}"], planted[f"p{i}"] = random_parameter(rng)
    if rng.random() < 0.4:
        add_mixture(rng, space, planted, rules)
    rules += filter(None, (random_rule(rng, space, planted) for _ in range(rng.randint(0, 4))))
    objectives = ["y", "z"][: rng.randint(1, 2)]
    campaign = lab.campaign(name, parameters=space, rules=rules, minimize=objectives, seed=seed)

    seen = []
    for _ in range(5):
        fixed = dict(rng.sample(sorted(planted.items()), rng.choice([0, 0, 1])))
        count = rng.randint(1, 4)
        batch = campaign.suggest_batch(count, fixed=fixed)
        assert len(batch) == count or batch.exhausted
        assert not batch.fell_back
        for trial in batch:
            point = trial.parameters
            for key, spec in space.items():
                assert_allowed(spec, point[key])
            for rule in rules:
                assert_obeyed(rule, point)
            assert fixed.items() <= point.items()
            assert point not in seen or point == fixed
            seen.append(point)
            total = sum(ord(v) if isinstance(v, str) else v for v in point.values())
            if rng.random() < 0.15:
                campaign.infeasible(trial)
            else:
                campaign.tell(trial, {"y": math.sin(total), "z": math.cos(total)})
    assert seen
