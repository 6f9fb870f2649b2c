"""Small OpenCL kernels in which the parameter BUG switches a fault on, and what tests ask of their sweeps."""

EXHAUSTIVE = ("--strategy", "exhaustive")

# The faulty configuration must be the fastest, since only leaders are audited.
DELAY = "if (!BUG) for (volatile int delay = 0; delay < 100; delay++) {}"


def buffer(access, kind="float", count="n", **keys):
    return {"type": kind, "count": count, "access": access, **keys}


def stage(entry, arguments, **keys):
    shape = {"block": [64], "grid": ["ceil_div(n, 64)"]}
    return {"source": "k.cl", "entry": entry, "arguments": arguments, **shape, **keys}


def write(ktune, body, expect, *, kind="float", n=4096, more="", check=None, **keys):
    """Writes t.json for a kernel with the output y, the input x, the length n and the index i."""
    ktune.env["KTUNE_DEVICE"] = "opencl:0"
    head = f"__kernel void k(__global {kind} *y, __global const {kind} *x, int n)"
    start = f"int i = get_global_id(0); if (i >= n) return; {DELAY}"
    ktune.write("k.cl", f"{more}\n{head}\n{{\n{start}\n{body}\n}}\n")
    template = {
        "ktune": 1,
        "name": "k",
        "problem": {"n": n},
        "parameters": {"BUG": {"values": [0, 1], "default": 0}},
        "arguments": {
            "y": buffer("out", kind),
            "x": buffer("in", kind),
            "length": {"type": "int", "value": "n"},
        },
        "stages": [stage("k", ["y", "x", "length"])],
        "verify": {"y": ({"expect": expect} if expect else {}) | (check or {})},
    }
    template["arguments"] |= keys.pop("arguments", {})
    ktune.write("t.json", template | keys)


def sweep(ktune, *flags, **options):
    return ktune.json("tune", "t.json", *EXHAUSTIVE, "--jobs", 1, *flags, **options)


def verdicts(result, parameter="BUG"):
    """By the parameter's value: "ok", or the status and the message."""
    return {
        trial["config"][parameter]: ": ".join(filter(None, (trial["status"], trial.get("message"))))
        for trial in result["trials"]
    }
