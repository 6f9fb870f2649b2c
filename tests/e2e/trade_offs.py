"""A recorded search in which time, energy and error each have another winner."""

# V: the time in ms, the energy in J, and the error.
RESULTS = {0: (1, 0.9, 1e-2), 1: (2, 0.5, 1e-4), 2: (3, 0.3, 1e-3), 3: (4, 0.6, 0), 4: (5, 0.95, 1e-2)}
TEMPLATE = {
    "ktune": 1,
    "name": "trade",
    "problem": {"n": 1000},
    "parameters": {"V": {"values": list(RESULTS), "default": 4}},
    "metrics": {"rate": "n / time_ms", "per_joule": "n / energy_j", "product": "energy_j * time_ms"},
}


def t4(results=RESULTS, energy="nvml_energy"):
    def result(v, *figures):
        named = zip(("time", energy, "error"), figures, ("ms", "", ""), strict=False)
        measured = [{"name": name, "value": value, "unit": unit} for name, value, unit in named]
        return {"configuration": {"V": v}, "invalidity": "correct", "measurements": measured}

    return {"metadata": {"device": "Alpha"}, "results": [result(v, *one) for v, one in results.items()]}


def store(ktune, *flags, results=RESULTS):
    """Imports them as t.json's. Their recording, r.json, is then the device of a lookup."""
    ktune.write("t.json", TEMPLATE)
    ktune.write("r.json", t4(results))
    ktune.run("db", "import", "r.json", "--template", "t.json", *flags)
    ktune.env["KTUNE_DEVICE"] = "replay:r.json"


def look_up(ktune, *flags):
    return ktune.json("best", "t.json", "--device", ktune.env["KTUNE_DEVICE"], *flags)


def best(ktune, *flags):
    found = look_up(ktune, *flags)
    assert found["origin"] == "exact"
    return found["config"]["V"]
