"""Numbers over HTTP, beside FastAPI with scikit-learn, and MLServer."""

import statistics

from sklearn.linear_model import LinearRegression

from benchmarks.data import linear
from benchmarks.measure import amount, comparison, heading, milliseconds, race, report, row
from benchmarks.services import call, mlserver, peer, post_json, rates
from tests.support.servers import Server, memory

PREDICT, INFER = "/models/m/predict", "/v2/models/m/infer"


def training(name, rows, digits=None):
    x, y = (each.round(digits) if digits else each for each in linear(rows, 10))
    return post_json("/models", {"name": name, "x": x.tolist(), "y": y.tolist()})


def run(folder):
    comparison("JSON, against FastAPI with scikit-learn")
    one_rows = [{"x": [values]} for values in linear(200, 10, seed=1)[0].tolist()]
    singles = [post_json(PREDICT, body) for body in one_rows]
    with Server(folder / "ours") as ours, peer("arrays_service", folder) as theirs:
        both = (ours, theirs)
        for service in both:
            call(service, training("m", 1_000))()
        with peer("constant_service", folder) as constant:
            *found, ceiling = rates((ours, singles), (theirs, singles), (constant, singles))
        report("One row of 10, 16 connections", *found, 4.5, "/s")
        row("The same, uvicorn answering a constant", "", amount(ceiling, "/s"), "", "")
        report("Memory after that", *(memory(s.family()) / 1e6 for s in both), 1.5, "MB")
        for rows in (20, 10_000, 100_000):
            request = post_json(PREDICT, {"x": linear(rows, 10, seed=1)[0].tolist()})
            times = race(*(call(service, request) for service in both))
            report(f"Predict {rows:,} x 10", *times, 6 if rows == 10_000 else None)
        for rows in (20, 10_000, 100_000):
            request = training("t", rows)
            times = race(*(call(service, request) for service in both))
            report(f"Train and store {rows:,} x 10", *times, 5 if rows == 100_000 else None)
        report("Start to ready", *_starts(folder), 1)
        _protocol(ours, folder)
        _extras(ours, one_rows)


def _starts(folder):
    times = [[], []]
    for turn in range(5):
        services = Server(folder / f"new-{turn}"), peer("arrays_service", folder)
        for service, taken in zip(services, times, strict=True):
            taken.append(milliseconds(service.start))
            service.stop()
    return map(statistics.median, times)


def _protocol(ours, folder):
    def tensor(rows):
        data = linear(rows, 10, seed=1)[0].ravel().tolist()
        inputs = [{"name": "x", "shape": [rows, 10], "datatype": "FP64", "data": data}]
        return post_json(INFER, {"inputs": inputs})

    comparison("A JSON tensor on `/v2`, against MLServer")
    with mlserver(LinearRegression().fit(*linear(1_000, 10)), folder / "mlserver") as theirs:
        report(
            "One row, 16 connections",
            *rates((ours, [tensor(1)]), (theirs, [tensor(1)])),
            None,
            "/s",
        )
        for rows in (20, 10_000, 100_000):
            times = race(call(ours, tensor(rows)), call(theirs, tensor(rows)))
            report(f"{rows:,} x 10", *times, 2 if rows == 10_000 else None)


def _extras(ours, one_rows):
    heading("An interval and an explanation", "Job", "Plain", "With both", "Cost", "Target")
    extras = ({}, {"interval": 0.9, "explain": True})
    plain, full = rates(*((ours, [post_json(PREDICT, b | e) for b in one_rows]) for e in extras))
    row("One row", amount(plain, "/s"), amount(full, "/s"), f"{plain / full:.2f}x", "at most 3x")
    x = linear(10_000, 10, seed=1)[0].tolist()
    plain, full = race(*(call(ours, post_json(PREDICT, {"x": x} | each)) for each in extras))
    row("10,000 rows", amount(plain, "ms"), amount(full, "ms"), f"{full / plain:.2f}x", "")
