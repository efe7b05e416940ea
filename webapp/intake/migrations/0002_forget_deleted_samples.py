"""Audit entries get their accession, and what is left of deleted samples loses its names."""

from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs

from django.db import migrations
from django.utils import timezone

IMPERSONAL = {
    "accession",
    "version",
    "revision",
    "digest",
    "signed_reports",
    "kind",
    "change",
    "label",
    "is_kept",
}
REMOVED = "The details were removed when a sample was deleted."

# An update may only take details away, and add a missing accession, and only once the sample is gone.
TRIGGERS = """
CREATE FUNCTION check_audit_erasure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.sample IS NULL
        OR EXISTS (SELECT FROM samples_sample WHERE id = OLD.sample)
        OR to_jsonb(NEW) - 'details' <> to_jsonb(OLD) - 'details'
        OR NOT NEW.details - 'accession' <@ OLD.details
        OR (OLD.details ? 'accession' AND NEW.details -> 'accession' IS DISTINCT FROM OLD.details -> 'accession')
    THEN
        RAISE EXCEPTION 'The audit trail is append-only';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER no_change BEFORE DELETE ON accounts_auditentry FOR EACH ROW EXECUTE FUNCTION refuse_audit_change();
CREATE TRIGGER only_erasure BEFORE UPDATE ON accounts_auditentry FOR EACH ROW EXECUTE FUNCTION check_audit_erasure();
"""


def rewrite_audit(apps: Any, schema_editor: Any) -> None:
    Entry, Sample = apps.get_model("accounts", "AuditEntry"), apps.get_model("samples", "Sample")
    PendingDeletion = apps.get_model("samples", "PendingDeletion")
    schema_editor.execute(
        "UPDATE accounts_auditentry entry SET details = details || jsonb_build_object('accession', it.accession) "
        "FROM samples_sample it WHERE it.id = entry.sample AND it.accession <> ''"
    )
    orphans = list(
        Entry.objects.exclude(sample=None)
        .exclude(sample__in=Sample.objects.values("id"))
        .order_by("created_at")
    )
    # A deleted sample's accession is known only where an entry recorded a change of it.
    accessions = {
        entry.sample: entry.details["changes"]["accession"][1]
        for entry in orphans
        if "accession" in entry.details.get("changes", {})
    }
    for entry in orphans:
        changes = entry.details.get("changes")
        entry.details = {name: value for name, value in entry.details.items() if name in IMPERSONAL}
        if changes:
            entry.details["changes"] = {
                name: pair if name in IMPERSONAL else [] for name, pair in changes.items()
            }
        if accessions.get(entry.sample):
            entry.details["accession"] = accessions[entry.sample]
    exports = list(Entry.objects.filter(action="exported samples"))
    for entry in exports:
        entry.details = {"filtered_by": list(parse_qs(entry.details["filters"]))}
    Entry.objects.bulk_update([*orphans, *exports], ["details"], 200)
    # Once more, for the old versions that a bucket has kept.
    PendingDeletion.objects.bulk_create(
        PendingDeletion(prefix=f"samples/{id.hex[:2]}/{id}", due_at=timezone.now())
        for id in {entry.sample for entry in orphans}
    )


def rewrite_jobs(apps: Any, schema_editor: Any) -> None:
    Job, Sample, Upload = (apps.get_model(name) for name in ("jobs.Job", "samples.Sample", "samples.Upload"))
    schema_editor.execute(
        "UPDATE jobs_job SET arguments = jsonb_build_object('from_file', '[]'::jsonb) || arguments "
        "WHERE kind IN ('analyze', 'part')"
    )
    for job in Job.objects.filter(kind="inspect", finished_at__isnull=False):
        if Upload.objects.filter(id__in=job.arguments["uploads"], sample=None).count() < len(
            job.arguments["uploads"]
        ):
            job.delete()
    for job in Job.objects.filter(kind="import").iterator():
        rows = job.output.get("rows", [])
        named = {row["sample"] for row in rows} - {None}
        has_lost_one = Sample.objects.filter(id__in=named).count() < len(named)
        for row in rows:
            row.update(accession="", changes={})
            if (
                has_lost_one and row["state"] == "failed"
            ):  # which of them name its files can no longer be told
                row["reason"] = REMOVED
        if has_lost_one:
            job.arguments["manifest"] = f"manifest{PurePosixPath(job.arguments['manifest']).suffix[:5]}"
        job.arguments["study"] = None
        job.save(update_fields=["arguments", "output"])


class Migration(migrations.Migration):
    dependencies = [
        ("intake", "0001_initial"),
        ("accounts", "0002_append_only_audit"),
        ("jobs", "0002_announce_changes"),
        ("samples", "0002_pending_deletions"),
    ]

    operations = [
        migrations.RunSQL("SET CONSTRAINTS ALL IMMEDIATE; DROP TRIGGER no_change ON accounts_auditentry"),
        migrations.RunPython(rewrite_audit),
        migrations.RunPython(rewrite_jobs),
        migrations.RunSQL([TRIGGERS]),
    ]
