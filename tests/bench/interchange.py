"""Has Kernel Tuner replay ktune's exported caches, and checks exported T4 against the published schema.

Without arguments it makes a small search of its own, whole and in part. It takes no timings.
"""

import argparse
import itertools
import json
import os
import subprocess
from pathlib import Path

import jsonschema
import kernel_tuner
from common import BUILD, ktune, scratch

T4_SCHEMA = Path(kernel_tuner.__file__).parent / "schema/T4/1.0.0/results-schema.json"
PARAMETERS = {
    "tile": [4, 2, 1],
    "block_size_x": [32, 64, 2048],
    "order": ["row", "col"],
    "scale": [0.5, 1e-5],
}
FAILURES = ["compile", "runtime", "timeout", "correctness"]


def make_search(folder):
    constraints = {"fits": "tile * block_size_x <= 4096"}
    template = {"ktune": 1, "name": "made_up", "problem": {"rows": 64, "columns": 32}}
    (folder / "space.json").write_text(
        json.dumps(template | {"parameters": PARAMETERS, "constraints": constraints})
    )
    results = []
    for number, values in enumerate(itertools.product(*PARAMETERS.values())):
        invalidity = FAILURES[number % 4] if number % 3 == 0 else "correct"
        times = {"runtimes": [1 + (number * 7 + 3) % 37]}
        if values[0] * values[1] <= 4096:
            results.append(
                {
                    "configuration": dict(zip(PARAMETERS, values, strict=True)),
                    "invalidity": invalidity,
                    "times": times,
                }
            )
    (folder / "search.json").write_text(json.dumps({"results": results}))
    return folder / "space.json", folder / "search.json"


def export(env, path, *flags):
    subprocess.run([BUILD / "ktune", "db", "export", "-o", path, *flags], env=env, check=True)
    return json.loads(path.read_text())


def conditions(template):
    document = json.loads(template.read_text())
    if "ConfigurationSpace" in document:
        return [entry["Expression"] for entry in document["ConfigurationSpace"].get("Conditions", [])]
    return list(document.get("constraints", {}).values())


def require_winner(what, results, winner):
    best = kernel_tuner.util.get_best_config(results, "time")
    if best["time"] != winner["time_ms"] or any(best[name] != v for name, v in winner["config"].items()):
        raise SystemExit(f"{what}: Kernel Tuner finds {best}, and ktune {winner}")
    print(f"{what}: {len(results)} results, the same winner at {best['time']:.4g} ms")


def check(label, folder, template, env):
    (winner,) = ktune("db", "list", env=env)["winners"]
    t4 = export(env, folder / "t4.json", "--format", "t4")
    jsonschema.validate(t4, json.loads(T4_SCHEMA.read_text()))
    print(f"{label}, T4: {len(t4['results'])} results, valid")

    path = folder / "cache.json"
    export(env, path, "--format", "cache")
    require_winner(
        f"{label}, tune_cache", kernel_tuner.tune_cache(str(path), lang="CUDA", quiet=True)[0], winner
    )
    cache = export(env, path, "--format", "cache", "--template", template)
    for strategy, options in ("brute_force", {}), ("random_sample", {"fraction": 1, "time_limit": 3600}):
        results, _ = kernel_tuner.tune_kernel(
            cache["kernel_name"],
            "",
            cache["problem_size"],
            [],
            cache["tune_params"],
            restrictions=conditions(template),
            lang="CUDA",
            cache=str(path),
            simulation_mode=True,
            strategy=strategy,
            strategy_options=options,
            quiet=True,
        )
        require_winner(f"{label}, {strategy}", results, winner)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "template", nargs="?", type=Path, help="a T1 file, or a template without derived values"
    )
    parser.add_argument("recording", nargs="?", type=Path, help="its results")
    given = parser.parse_args()
    with scratch() as name:
        folder = Path(name)
        template, recording = (given.template, given.recording) if given.recording else make_search(folder)
        sweeps = {
            "whole": ["db", "import", recording, "--template", template],
            "partial": ["tune", template, "--device", f"replay:{recording}", "--max-evals", 12],
        }
        for label, command in sweeps.items():
            env = os.environ | {"KTUNE_DB": str(folder / f"{label}.db")}
            ktune(*command, env=env)
            check(label, folder, template, env)


if __name__ == "__main__":
    main()
