from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from webapp.jobs.models import Job


def with_large(share):
    return [(9, 1)] * share + [(1, 1)] * (10 - share)


def test_the_dashboard_counts_throughput_turnaround_failures_and_measurements(manager, work):
    reports = [manager.analyse(with_large(share)) for share in (1, 2, 6)]
    manager.decide(reports[0])
    manager.submit(b"no table")
    work()
    Job.objects.update(queued_at=F("finished_at") - timedelta(seconds=30))
    dashboard = manager.get("dashboard/", analysis="dots")
    values = {name: measurement["value"] for name, measurement in dashboard["summary"].items()}
    assert (
        values["samples"],
        values["awaiting_review"],
        values["failed_jobs"],
        values["upload_to_report"],
    ) == (4, 2, 1, 30)
    assert dashboard["tables"][0]["rows"] == [["missing column", 1]]
    [trend] = next(figure for figure in dashboard["figures"] if figure["title"] == "Large dots")["series"]
    assert (trend["low"][-1], trend["y"], trend["high"][-1]) == (15, [None] * 6 + [20], 40)


def test_samples_stand_side_by_side_in_the_order_chosen(member):
    first, second = (member.analyse(with_large(share), accession=f"A-{share}")["sample"] for share in (5, 0))
    [table] = member.get("comparison/", sample=[second, first])["tables"]
    assert table["header"] == ["", "A-0", "A-5"]
    assert table["rows"][1] == ["Large dots (%)", "0.0 (0.0 to 27.8)", "50.0 (23.7 to 76.3)"]


def test_in_a_group_each_subject_counts_once(member):
    for subject, group, share in (
        ("a", "Control", 0),
        ("A", "control", 2),
        ("b", "Control", 3),
        ("c", "Treated", 9),
    ):
        member.analyse(with_large(share), subject=subject, group=group)
    comparison = member.get("comparison/", analysis="dots", group=["Control", "Treated"])
    [series] = comparison["figures"][0]["series"]
    assert comparison["tables"][0]["rows"][0] == ["Subjects", "2", "1"]
    assert series["y"] == [20, 90] and series["high"] == [pytest.approx(20 + 12.706 * 10, abs=0.01), None]


def test_lists_make_the_same_number_of_queries_however_long_they_are(manager, member):
    pages = [
        "/",
        "/review/",
        "/audit/",
        "/notifications/",
        "/dashboard/?analysis=dots",
        "/people/",
        "/models/",
        "/presets/",
    ]
    lists = [
        "samples/",
        "reports/",
        "reports/worklist/",
        "audit/",
        "notifications/",
        "models/",
        "presets/",
        "samples/csv/",
    ]

    def queries(round):
        for index in range(1 + 3 * round):
            manager.decide(member.analyse([(index, round)]))
            member.analyse([(index, round + 2)])
            member.post(
                "presets/", 201, analysis="dots", name=f"{round} {index}", parameters={"um_per_px": 1}
            )
        counts = {}
        for who in (manager, member):
            for path in pages + [f"/api/v1/{name}" for name in lists]:
                who.browser.get(path)
                with CaptureQueriesContext(connection) as captured:
                    assert who.browser.get(path).status_code in (200, 403)
                counts[who.user.username, path] = len(captured)
        return counts

    assert queries(0) == queries(1)


def test_the_schema_is_valid_and_declares_each_analysiss_parameters(client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    schema = client.get("/api/v1/schema/").json()
    assert schema["components"]["schemas"]["MotilityParameters"]["properties"]["fps"]["x-unit"] == "frames/s"
    assert {"get", "post"} <= set(schema["paths"]["/api/v1/samples/"])


def test_the_migrations_match_the_models():
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
