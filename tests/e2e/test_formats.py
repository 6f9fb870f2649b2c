"""Fleets mix versions of ktune. test_released.py has what an earlier one wrote."""

import struct

import pytest
import stored_facts
from remotes import KINDS, Node, make_remote
from stored_facts import contents, identifier, measurement, winners


@pytest.mark.parametrize("kind", KINDS)
def test_what_a_later_ktune_wrote_is_used_where_it_can_be_and_passed_on_whole(ktune, request, kind):
    record = b"Zh" + identifier(3) + b"ta\0i" + struct.pack(">q", 1000) + b"t0\0" + b"?new\0\xff"
    facts = [
        measurement(1, 2.0, extra=b"tfield\0"),
        measurement(2, 1.0, extra=b"x\0\xff"),
        stored_facts.fact("later_fact", 3, extra=record),
        stored_facts.fact("tombstone", 4, target=identifier(9), extra=b"n"),
    ]
    first, second = (make_remote(request, kind, ktune.folder / name) for name in ("first", "second"))
    later, relay, end = Node(ktune, "later", facts), Node(ktune, "relay"), Node(ktune, "end")
    later.sync(first)
    warning = ktune.run("db", "sync", first.address, "--db", relay.db).stderr
    assert "later ktune" in warning and "malformed" not in warning
    assert relay.sync(second) == (0, 4)
    result = ktune.json("db", "sync", second.address, "--db", end.db)
    assert (result["pulled"], result["later_facts"], result["skipped_facts"]) == (4, 1, 0)
    assert contents(end.db) == contents(later.seed)
    assert winners(ktune, end.db)[0]["config"] == {"V": 2}
    ktune.run("db", "check", "--db", end.db)
