"""What the release left of deleted samples. tests/release/ upgrades a whole backup."""

from importlib import import_module
from uuid import uuid4

from django.apps import apps
from django.db import connection, transaction

from webapp.accounts.models import AuditEntry
from webapp.jobs.models import Job
from webapp.samples.models import PendingDeletion, Sample

migration = import_module("webapp.intake.migrations.0002_forget_deleted_samples")


def test_old_entries_and_jobs_lose_the_names_of_deleted_samples_and_gain_accessions(manager):
    kept, gone = manager.submit()["id"], str(uuid4())
    Sample.objects.update(accession="A-1")
    for action, sample, details in [
        ("downloaded a file", kept, {"file": "masks/kept.tif"}),
        ("changed a sample", gone, {"changes": {"name": ["Doe.svs", "Doe"], "accession": ["", "A-2"]}}),
        ("rejected a report", gone, {"version": 1, "reason": "Not Mrs Doe's"}),
        ("exported samples", None, {"filters": "q=Doe&status=approved&since="}),
    ]:
        AuditEntry.objects.create(clinic=manager.clinic, action=action, sample=sample, details=details)
    rows = [
        {"line": 2, "state": "imported", "reason": "", "sample": gone},
        {"line": 3, "state": "failed", "reason": "Doe 2.svs: The file is empty.", "sample": None},
    ]
    ended = {"state": "succeeded", "finished_at": "2026-01-01T00:00Z", "clinic": manager.clinic}
    given = {"analysis": "dots", "uploads": [str(uuid4())]}
    Job.objects.create(kind="inspect", arguments=given, output={"sources": {"Doe.svs": "A slide"}}, **ended)
    imported = Job.objects.create(
        kind="import", arguments=given | {"manifest": "Doe/list.csv"}, output={"rows": rows}, **ended
    )

    with transaction.atomic(), connection.schema_editor() as editor:
        editor.execute("ALTER TABLE accounts_auditentry DISABLE TRIGGER only_erasure")
        migration.rewrite_audit(apps, editor)
        migration.rewrite_jobs(apps, editor)
        editor.execute("ALTER TABLE accounts_auditentry ENABLE TRIGGER only_erasure")

    assert "Doe" not in str([list(model.objects.values()) for model in (AuditEntry, Job)])
    details = dict(AuditEntry.objects.values_list("action", "details"))
    assert details["downloaded a file"] == {"file": "masks/kept.tif", "accession": "A-1"}
    assert details["rejected a report"] == {"version": 1, "accession": "A-2"}
    assert details["exported samples"] == {"filtered_by": ["q", "status"]}
    assert gone in PendingDeletion.objects.get().prefix
    assert "1 imported, 0 skipped, 1 failed" in manager.page(f"/imports/{imported.id}/")
