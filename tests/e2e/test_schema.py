"""kernels/template.schema.json says what the reader does."""

import copy
import json
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from conftest import DATA, ROOT
from jsonschema import Draft202012Validator

SCHEMA = json.loads((ROOT / "kernels" / "template.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)
STRANGER = "qqqqqqqqqqqq"

# Has one of each kind of object, with nothing in it but what is required.
SAMPLE = {
    "ktune": 1,
    "name": "sample",
    "problem": {"n": {"default": 1}},
    "settings": {"S": {"values": [1], "default": 1}},
    "parameters": {"P": {"values": [1]}},
    "structs": {"Pair": {"a": {"type": "float"}}},
    "arguments": {
        "y": {"type": "float", "count": 1, "access": "out", "fill": {"file": "y.npy"}},
        "a": {"type": "float", "value": 1},
        "t": {"type": "pointer", "count": 1, "value": "y"},
        "s": {"texture": "y", "width": 1},
        "m": {"tensor_map": "y", "shape": [1], "box": [1]},
    },
    "stages": [
        {
            "source": {"cuda": "k.cu"},
            "code": {"cuda": ""},
            "entry": "k",
            "block": 1,
            "grid": 1,
            "options": [{"option": "-G"}],
            "cost": {},
        }
    ],
    "verify": {"y": {}},
    "tuning": {},
}
PLACES = {
    "template": [],
    "size": ["problem", "n"],
    "setting": ["settings", "S"],
    "parameter": ["parameters", "P"],
    "field": ["structs", "Pair", "a"],
    "buffer": ["arguments", "y"],
    "file": ["arguments", "y", "fill"],
    "scalar": ["arguments", "a"],
    "table": ["arguments", "t"],
    "texture": ["arguments", "s"],
    "tensor_map": ["arguments", "m"],
    "stage": ["stages", 0],
    "sources": ["stages", 0, "source"],
    "texts": ["stages", 0, "code"],
    "option": ["stages", 0, "options", 0],
    "cost": ["stages", 0, "cost"],
    "check": ["verify", "y"],
    "tuning": ["tuning"],
}
OBJECTS = {"template": SCHEMA} | {name: one for name, one in SCHEMA["$defs"].items() if "properties" in one}


def sample_at(kind):
    template = place = copy.deepcopy(SAMPLE)
    for step in PLACES[kind]:
        place = place[step]
    return template, place


def read(ktune, template):
    return ktune.run("space", ktune.write("t.json", template), "--device", "none", status=None)


def readers_choices(ktune, kind, key, word):
    template, place = sample_at(kind)
    place[key] = word
    return set(re.search("the choices are (.*)", read(ktune, template).stderr)[1].split(", "))


def test_the_schema_is_sound_and_describes_every_key():
    Draft202012Validator.check_schema(SCHEMA)
    VALIDATOR.validate(SAMPLE)
    assert set(OBJECTS) == set(PLACES)
    assert all(key["description"] for one in OBJECTS.values() for key in one["properties"].values())


def test_the_schema_has_exactly_the_readers_keys_and_words(ktune):
    views = ("texture", "tensor_map")
    for kind, described in OBJECTS.items():
        keys = set(described["properties"])
        if kind in (
            "buffer",
            "scalar",
            "table",
        ):  # the reader first holds an argument against the keys of all
            keys = {*OBJECTS["buffer"]["properties"], *OBJECTS["scalar"]["properties"], *views}
            for key in keys - set(described["properties"]) - {"value", "runtime", *views}:
                assert readers_choices(ktune, kind, key, 1) == set(described["properties"])
        assert readers_choices(ktune, kind, STRANGER, 1) == keys, kind
        for key, about in described["properties"].items():
            if "enum" in about:
                assert readers_choices(ktune, kind, key, STRANGER) == set(about["enum"])


@pytest.mark.parametrize("kind", PLACES)
def test_the_schema_requires_what_the_reader_requires(ktune, kind):
    for key in sample_at(kind)[1]:
        template, place = sample_at(kind)
        del place[key]
        if (kind, key) in (("table", "count"), ("texture", "texture"), ("tensor_map", "tensor_map")):
            continue  # without it, the argument is of another kind
        required = OBJECTS[kind].get("required", []) + (["count"] if kind == "buffer" else [])
        missing = re.search("is missing|needs the key", read(ktune, template).stderr)
        assert bool(missing) == (key in required), key


def test_every_template_in_the_repository_is_valid():
    paths = [path for top in ("kernels/library", "tests", "docs") for path in (ROOT / top).rglob("*.json")]
    texts = [path.read_text() for path in [*paths, ROOT / "kernels/library/calibration.template"]]
    for page in (ROOT / "docs").glob("*.md"):
        texts += re.findall(r"```json\n(\{.*?)```", page.read_text(), re.DOTALL)
    texts = [re.sub(r"^\s*(//.*?$|/\*.*?\*/)", "", text, flags=re.DOTALL | re.MULTILINE) for text in texts]
    templates = [json.loads(text) for text in texts if re.search(r'"ktune": 1,\s*"name"', text)]
    assert len(templates) > 10
    for template in templates:
        VALIDATOR.validate(template)


@pytest.mark.parametrize("source", [["particles.cl"], ["filters.cu", "--entry", "blur"]])
def test_what_init_writes_names_the_schema_and_meets_it(ktune, source):
    template = json.loads(ktune.run("init", DATA / "own" / source[0], *source[1:], "-o", "-").stdout)
    assert json.loads(Path(unquote(urlparse(template["$schema"]).path)).read_text()) == SCHEMA
    VALIDATOR.validate(template)
