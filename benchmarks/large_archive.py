"""A site with 100,000 samples: copies of the rows of one small synthetic sample, spread over two years."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

from tests.support.live_site import Client, LiveSite, live_site

SAMPLES = 100_000
OTHER_CLINICS = 19


def small_table(folder: Path, seed: int = 0) -> Path:
    rows = (f"{track},{f},{seed + f * track / 4},{5 * track}\n" for track in range(1, 9) for f in range(60))
    (folder / "tracks.csv").write_text("track,frame,x,y\n" + "".join(rows))
    return folder / "tracks.csv"


def database_of(site: LiveSite) -> psycopg.Connection[Any]:
    address = json.loads((site.data / "running.json").read_bytes())["environment"]["DATABASE_URL"]
    return psycopg.connect(address, autocommit=True)


@contextlib.contextmanager
def large_site() -> Iterator[tuple[LiveSite, Client]]:
    """Gives a manager of the largest clinic, which has half of the samples."""
    with tempfile.TemporaryDirectory() as name, live_site(Path(name) / "data") as site:
        client = site.add_user("benchmark", "Benchmark", "manager")
        client.finished(client.submit("motility", [small_table(Path(name))], {"um_per_px": 1, "fps": 50}))
        with database_of(site) as database:
            _multiply(database)
        yield site, client


def _multiply(database: psycopg.Connection[Any]) -> None:
    def id_of(kind: str, number: str = "n") -> str:
        return f"md5('{kind}' || {number})::uuid"

    def copy(table: str, where: str = "true", **changes: str) -> None:
        names = database.execute(
            "SELECT column_name FROM information_schema.columns WHERE table_name = %s AND is_identity = 'NO'",
            [table],
        )
        columns = {name: changes.get(name, f't."{name}"') for (name,) in names}
        listed = ", ".join(f'"{name}"' for name in columns)
        source = f"(SELECT * FROM {table} WHERE {where}) t, generate_series(1, {SAMPLES}) n"
        database.execute(
            f"INSERT INTO {table} ({listed}) SELECT {', '.join(columns.values())} FROM {source}".encode()
        )

    database.execute("SET session_replication_role = replica")  # skips the checks of foreign keys
    clinics = (
        f"SELECT {id_of('clinic')}, now(), 'Clinic ' || n FROM generate_series(0, {OTHER_CLINICS - 1}) n"
    )
    database.execute(f"INSERT INTO accounts_clinic (id, created_at, name) {clinics}".encode())
    clinic = (
        f"CASE WHEN mod(n, 2) = 0 THEN t.clinic_id ELSE {id_of('clinic', f'mod(n / 2, {OTHER_CLINICS})')} END"
    )
    moment, sample = f"now() - ({SAMPLES} + 1 - n) * interval '10 minutes'", id_of("sample")
    later = f"{moment} + interval '9 seconds'"
    named = {"accession": "'A-' || n", "subject": "'S-' || n / 3", "group": "'Group ' || mod(n, 5)"}
    copy("samples_sample", id=sample, clinic_id=clinic, created_at=moment, digest="md5(n::text)", **named)
    times = dict.fromkeys(("created_at", "queued_at", "started_at"), moment) | {"finished_at": later}
    copy("jobs_job", "kind = 'analyze'", id=id_of("job"), sample_id=sample, clinic_id=clinic, **times)
    copy(
        "reports_result",
        id=id_of("result"),
        sample_id=sample,
        job_id=id_of("job"),
        document_json="''",
    )
    status = f"CASE WHEN n > {SAMPLES} - 1000 THEN 'preliminary' ELSE 'approved' END"
    times = dict.fromkeys(("created_at", "changed_at", "ranked_at", "decided_at"), later)
    copy(
        "reports_report",
        id=id_of("report"),
        sample_id=sample,
        result_id=id_of("result"),
        status=status,
        **times,
    )
    _vary_numbers(database)
    copy(
        "accounts_auditentry",
        "sample IS NOT NULL",
        id="gen_random_uuid()",
        clinic_id=clinic,
        sample=sample,
        created_at=moment,
    )
    database.execute("VACUUM ANALYZE")
    database.execute("CHECKPOINT")


def _vary_numbers(database: psycopg.Connection[Any]) -> None:
    """So that medians have something to sort. Reports take turns at a thousand sets of numbers."""
    [(packed,)] = database.execute("SELECT numbers FROM reports_report LIMIT 1")
    numbers = np.frombuffer(packed, "<f8")
    sets = numbers * np.random.default_rng(0).uniform(0.5, 1.5, (1000, len(numbers)))
    database.execute(
        "UPDATE reports_report SET numbers = (%s::bytea[])[1 + mod(abs(hashtext(id::text)), 1000)]",
        [[own.tobytes() for own in sets]],
    )
