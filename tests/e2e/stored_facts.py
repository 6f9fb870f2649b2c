"""Builds facts for tests, and reads what a node's database holds."""

import sqlite3
from contextlib import closing

TABLES = ("measurement", "round", "completion", "calibration", "tombstone", "later_fact")
DEVICE = {"backend": "cuda", "model": "Card", "architecture": "sm_90", "compute_units": 9, "driver": "1"}
SERIES = {"kernel": "made", "version": "v", **DEVICE, "timing": "warm"}
SERIES.update(dict.fromkeys(("settings", "compiler", "tag", "rule", "data"), ""))


def fact(table, number, host="a", date=1000, **columns):
    return table, {"id": identifier(number), "host": host, "date": date, "ktune_version": "0", **columns}


def identifier(number):
    """Pseudo-random, like real ids."""
    return (number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128).to_bytes(16, "big")


def measurement(number, time_ms=1.0, study=1, **columns):
    usual = {
        "config": f"V={number}",
        "status": 0,
        "work": 1.0,
        "low_ms": time_ms,
        "high_ms": time_ms,
        "samples": 9,
    }
    return fact("measurement", number, study=study, time_ms=time_ms, **{**usual, **columns})


def imported(number, time_ms=1.0, **columns):
    """Each host that imports it gives it the same id."""
    return measurement(number, time_ms, samples=0, timeout_ms=0.0, **columns)


def final_round(number, configs, generation=1, study=1, **stamp):
    members = "".join(f"{1.0 + i} 1.0 9.0 1.0 0 {config}\n" for i, config in enumerate(configs))
    return fact("round", number, study=study, generation=generation, members=members, **stamp)


def insert(database, facts):
    """Adds rows with SQL, so they are not ranked. Study N has the size n=N."""

    def add(table, row):
        db.execute(f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)

    with closing(sqlite3.connect(database)) as db, db:
        db.executescript(
            "PRAGMA ignore_check_constraints = ON; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000"
        )
        add("series", {"series": 1, **SERIES})
        studies = {None}
        for table, row in facts:
            if row.get("study") not in studies:
                studies.add(row["study"])
                add("study", {"study": row["study"], "series": 1, "sizes": f"n={row['study']}"})
            add(table, row)


def query(database, sql):
    with closing(sqlite3.connect(database, timeout=120)) as db:
        return db.execute(sql).fetchall()


def contents(database):
    """Every fact with its key, without the numbers that differ from file to file."""
    found = set()
    with closing(sqlite3.connect(database, timeout=120)) as db:
        for table in TABLES:
            keys = "NATURAL JOIN study NATURAL JOIN series" if table in TABLES[:3] else ""
            rows = db.execute(f"SELECT * FROM {table} {keys}")
            shared = [c[0] not in ("serial", "source", "nonce", "study", "series") for c in rows.description]
            found |= {(table, *(v for v, keep in zip(row, shared, strict=True) if keep)) for row in rows}
    return found


def winners(ktune, database):
    listed = ktune.json("db", "list", "--db", database)["winners"]
    return sorted(listed, key=lambda w: (w["kernel"], w["tag"], sorted(w["problem"].items())))


def snapshot_id(ktune, database):
    return ktune.json("db", "export", "--format", "snapshot", "-o", "snapshot.db", "--db", database)[
        "snapshot"
    ]
