"""The jobs that make reports, and tell people of them."""

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.mail import send_mass_mail
from django.urls import reverse

from analysis.core.findings import LISTED_FILE, LISTED_FINDINGS
from analysis.core.result import REPORT_FILE, RESULT_FILE
from analysis.run.supervisor import failure
from webapp.catalog.current import current_model, model_folder
from webapp.common.files import store_folder
from webapp.jobs.kinds import job_kind
from webapp.jobs.run import NoLongerOurs, Run
from webapp.reports import versions
from webapp.reports.models import Finding, Notification, Result
from webapp.reports.unlisted import finding_row, list_findings
from webapp.samples.models import Sample, subject_code
from webapp.samples.uploads import lay_out


@job_kind("analyze", "analysis")
def analyze(run: Run) -> None:
    sample = run.job.sample
    assert sample
    model = current_model(sample.clinic_id, sample.analysis)
    inputs, out = lay_out(sample.files.all(), run.scratch / "files"), run.scratch / "result"
    arguments = {
        "analysis": sample.analysis,
        "paths": [inputs],
        "root": inputs,
        "out": out,
        "values": run.job.arguments["parameters"],
        "from_preset": run.job.arguments["from_preset"],
        "model": model_folder(model, run.scratch),
        "threads": settings.JOB_THREADS,
    }
    patient_id = run.in_child("analyze", arguments)["patient_id"]
    run.report("Saving the report", 0.99)

    result = Result(sample=sample, job=run.job, model=model)
    result.document_json = (out / RESULT_FILE).read_text(encoding="utf-8")
    result.downloads = [
        *(download.model_dump() for download in result.document.files),
        {"path": REPORT_FILE, "title": "Stand-alone report"},
        {"path": RESULT_FILE, "title": "Summary and provenance"},
    ]
    listed = LISTED_FINDINGS.validate_json((out / LISTED_FILE).read_bytes())
    findings = [finding_row(result, position, row) for position, row in enumerate(listed)]
    result.sizes = store_folder(out, result.prefix)
    try:
        with run.finishing() as output:
            versions.lock_sample(sample.id)
            if patient_id:
                code = subject_code(sample.clinic_id, patient_id)
                Sample.objects.filter(id=sample.id, subject="").update(subject=code)
            result.save()
            Finding.objects.bulk_create(findings, batch_size=1000)
            output["report"] = str(versions.new_version(result, result.document).id)
            versions.update_current(sample)
    except NoLongerOurs:
        for path in result.sizes:
            default_storage.delete(f"{result.prefix}/{path}")
        raise


job_kind("list", "quick")(list_findings)


@job_kind("email", "quick", for_managers=True)
def email(run: Run) -> None:
    """The message holds a link and nothing of the sample, since e-mail is not private."""
    report = run.job.arguments["report"]
    link = settings.PUBLIC_URL + reverse("report", args=[report])
    notifications = Notification.objects.filter(report=report).exclude(user__email="").select_related("user")
    try:
        send_mass_mail(
            (f"A report was {n.decision}", f"A report was {n.decision}:\n\n{link}\n", None, [n.user.email])
            for n in notifications
        )
    except OSError as error:
        raise failure("email_failed", "The mail server refused.", retryable=True, log=repr(error)) from None
    with run.finishing():
        pass
