"""How close plans that were never measured come to the tuned winner, on the default device.

`model`: the choice of `ktune plan`, with nothing in the database but a calibration.
`nearest`: the answer at sizes between powers of two, with only the powers of two tuned.
"""

import argparse
import statistics

from common import ktune, scratch

ROUNDS = 5
# For each kernel: the names of its sizes, the values to tune, and the values to look up.
SIZES = {
    "gemm": (("m", "n", "k"), [128, 256, 512, 1024], [181, 362, 724]),
    "dot": (("n",), [2**i for i in range(14, 25)], [round(2 ** (i + 0.5)) for i in range(14, 24, 2)]),
}


def relative_speed(kernel, flags, config, winner):
    """Times both again, side by side, because the winner's stored time is biased by having been selected."""
    if config == winner:
        return 1
    either = " or ".join(
        "(" + " and ".join(f"{name} == {value!r}" for name, value in one.items()) + ")"
        for one in (config, winner)
    )
    speeds = []
    for _ in range(ROUNDS):
        sweep = ktune(
            "tune", kernel, *flags, "--where", either, "--strategy", "exhaustive", "--db", ":memory:"
        )
        times = {trial["config"] == winner: trial["time_ms"] for trial in sweep["trials"]}
        speeds.append(times[True] / times[False])
    return statistics.median(speeds)


def model(folder):
    calibrated = f"{folder}/calibrated.db"
    ktune("calibrate", "--db", calibrated)
    for kernel in (entry["name"] for entry in ktune("kernels")["kernels"]):
        plan = ktune("plan", kernel, "--db", calibrated)
        winner = ktune("tune", kernel, "--db", f"{folder}/tuned.db")["best"]
        yield kernel, relative_speed(kernel, (), plan["config"], winner["config"])


def nearest(folder):
    for kernel, (names, tuned, between) in SIZES.items():
        database = f"{folder}/{kernel}.db"

        def problem(size, names=names):
            return "--problem", ",".join(f"{name}={size}" for name in names)

        ktune("tune", kernel, *(word for size in tuned for word in problem(size)), "--db", database)
        for size in between:
            answer = ktune("best", kernel, *problem(size), "--db", database)
            assert answer["origin"] == "nearest"
            winner = ktune("tune", kernel, *problem(size), "--db", ":memory:")["best"]
            yield (
                f"{kernel} at {size}",
                relative_speed(kernel, problem(size), answer["config"], winner["config"]),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("origin", choices=("model", "nearest"))
    speeds = []
    with scratch() as folder:
        for name, speed in {"model": model, "nearest": nearest}[parser.parse_args().origin](folder):
            print(f"{name:20} {speed:.0%} of the winner's speed", flush=True)
            speeds.append(speed)
    print(f"geometric mean: {statistics.geometric_mean(speeds):.0%}")


if __name__ == "__main__":
    main()
