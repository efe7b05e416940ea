import hashlib
import json
import math
import struct
from itertools import islice
from typing import Any
from uuid import UUID

import django.db.models.deletion
from django.db import migrations, models


def fill(apps: Any, editor: Any) -> None:
    editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # or the tables could not be altered afterwards
    editor.execute(
        "UPDATE reports_result SET input_digest = s.digest FROM samples_sample s WHERE s.id = sample_id"
    )
    reports, layouts = apps.get_model("reports", "Report"), {}
    rows = reports.objects.only("assessment_json").iterator(500)
    while batch := list(islice(rows, 500)):
        for report in batch:
            assessment = json.loads(report.assessment_json)
            summary = assessment["summary"]
            report.warning_lines = "\n".join(" ".join(w["message"].split()) for w in assessment["warnings"])
            columns = [
                {
                    "key": key,
                    "title": m["title"],
                    "unit": m["unit"],
                    "digits": 0 if isinstance(m["value"], int) else m["digits"],
                    "headline": m["headline"],
                    "is_text": isinstance(m["value"], str),
                }
                for key, m in summary.items()
            ]
            report.layout_id = UUID(bytes=hashlib.sha256(json.dumps(columns).encode()).digest()[:16])
            layouts[report.layout_id] = columns
            values = [
                m["value"] if isinstance(m["value"], int | float) else math.nan for m in summary.values()
            ]
            report.numbers = struct.pack(f"<{len(values)}d", *values)
            report.withheld = {key: m["note"] for key, m in summary.items() if m["value"] is None}
        reports.objects.bulk_update(batch, ["layout", "numbers", "withheld", "warning_lines"])
    layout = apps.get_model("reports", "SummaryLayout")
    layout.objects.bulk_create(layout(id, columns) for id, columns in layouts.items())


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("jobs", "0001_initial"), ("reports", "0001_initial")]

    operations = [
        migrations.DeleteModel("Value"),
        migrations.CreateModel(
            "SummaryLayout",
            [("id", models.UUIDField(primary_key=True, serialize=False)), ("columns", models.JSONField())],
        ),
        migrations.CreateModel(
            "Letterhead",
            [
                (
                    "clinic",
                    models.OneToOneField(
                        "accounts.clinic",
                        django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "text",
                    models.TextField(
                        blank=True, help_text="The address and the like, in up to 6 lines.", max_length=500
                    ),
                ),
                ("logo", models.BinaryField(default=b"")),
            ],
        ),
        migrations.AddField("result", "input_digest", models.CharField(default="", max_length=64)),
        migrations.AddField("report", "carried", models.JSONField(null=True)),
        migrations.AddField("report", "corrected_sizes", models.JSONField(default=dict)),
        migrations.AddField(
            "report",
            "export",
            models.OneToOneField("jobs.job", django.db.models.deletion.SET_NULL, null=True, related_name="+"),
        ),
        migrations.AddField("report", "numbers", models.BinaryField(default=b""), preserve_default=False),
        migrations.AddField("report", "warning_lines", models.TextField(default="")),
        migrations.AddField("report", "replicate_values", models.JSONField(null=True)),
        migrations.AddField("report", "summarized_in", models.PositiveIntegerField(default=0, null=True)),
        migrations.AddField("report", "withheld", models.JSONField(default=dict)),
        migrations.AddField(
            "report",
            "layout",
            models.ForeignKey(
                "reports.summarylayout",
                django.db.models.deletion.PROTECT,
                db_constraint=False,  # until the layouts are there
                db_index=False,
                null=True,
                related_name="+",
            ),
        ),
        migrations.RunPython(fill),
        migrations.AlterField(
            "report",
            "layout",
            models.ForeignKey(
                "reports.summarylayout", django.db.models.deletion.PROTECT, db_index=False, related_name="+"
            ),
        ),
        migrations.AlterField(
            "report",
            "status",
            models.CharField(
                choices=[
                    ("preliminary", "Preliminary"),
                    ("approved", "Approved"),
                    ("rejected", "Rejected"),
                    ("superseded", "Superseded"),
                    ("discarded", "Discarded"),
                ],
                default="preliminary",
                max_length=12,
            ),
        ),
    ]
