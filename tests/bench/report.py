"""Times `ktune report`, and its page in headless Chromium, on a made-up search.

usage: report.py [TRIALS]    (100,000 by default)

Each time in the browser runs from the action to the frame that shows its result.
"""

import itertools
import json
import random
import statistics
import sys
import time
from pathlib import Path

from common import ROOT, ktune, scratch

sys.path.append(str(ROOT / "tests" / "e2e"))
from browser import Browser  # noqa: E402

ROUNDS = 5
PARAMETERS = {f"P{i}": [2**k for k in range(count)] for i, count in enumerate([8, 6, 5, 5, 4, 4, 3, 2, 2, 2])}
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def make_results(count):
    draw = random.Random(0)
    for values in draw.sample(list(itertools.product(*PARAMETERS.values())), count):
        config = dict(zip(PARAMETERS, values, strict=True))
        if draw.random() < 0.05:
            yield {"configuration": config, "invalidity": "compile"}
            continue
        milliseconds = sum(abs(value.bit_length() - 2) / (i + 1) for i, value in enumerate(values))
        measured = [{"name": "time", "value": (1 + milliseconds) * draw.uniform(1, 1.2), "unit": "ms"}]
        yield {"configuration": config, "invalidity": "correct", "measurements": measured}


def seconds_of(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def print_median(name, action):
    print(f"{name}: {1000 * statistics.median(seconds_of(action) for _ in range(ROUNDS)):.0f} ms", flush=True)


def time_page(browser, page, count):
    filters = itertools.cycle(["P0>=4 status=ok", "slowdown<3"])
    actions = {
        "open the page": lambda: browser.open(page),
        "sort by time": lambda: browser.activate("#trials", "time"),
        "sort by a parameter": lambda: browser.activate("#trials", "P1"),
        "turn a page": lambda: browser.activate("#trials", "Next"),
        "filter": lambda: browser.type("#trials input", next(filters)),
    }
    for name, action in actions.items():
        print_median(name, lambda action=action: (action(), browser.evaluate(NEXT_FRAME)))
    assert f"{count:,}" in browser.texts("#winner .figure") and not browser.problems


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with scratch() as name:
        folder = Path(name)
        template, results, page = folder / "t.json", folder / "made-up.json", folder / "report.html"
        template.write_text(json.dumps({"ktune": 1, "name": "made_up", "parameters": PARAMETERS}))
        results.write_text(json.dumps({"results": list(make_results(count))}))
        database = ("--db", folder / "ktune.db")
        ktune("db", "import", results, "--template", template, *database)
        print_median(
            f"ktune report, {count:,} trials", lambda: ktune("report", template, "-o", page, *database)
        )
        print(f"the page: {page.stat().st_size / 1e6:.1f} MB")
        browser = Browser(folder)
        try:
            time_page(browser, page, count)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
