"""A demo clinic with synthetic samples of each analysis."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from analysis.core.contract import Analysis
from analysis.core.inputs import files_under
from analysis.core.registry import analyses
from webapp.accounts import people
from webapp.accounts.models import Clinic, Role, User
from webapp.intake.submitting import Submission, submit_sample
from webapp.jobs.models import UNFINISHED, Job
from webapp.jobs.scratch import scratch_folder
from webapp.samples import uploads
from webapp.samples.models import Sample

CLINIC = "Demo clinic"
MANAGER, MEMBER = "demo", "demo-member"
DAYS_APART = timedelta(days=3)


def _clinic() -> Clinic:
    """The first one, which a visitor may have renamed."""
    return Clinic.objects.order_by("created_at").first() or people.create_clinic(CLINIC, None)


def create_accounts(secret: str) -> str:
    """Give the line that says how to sign in."""
    password = secret.replace("-", "").replace("_", "")[:16]
    clinic = _clinic()
    for username, role in ((MANAGER, Role.MANAGER), (MEMBER, Role.MEMBER)):
        if not User.objects.filter(username=username).exists():
            user = people.add_person(username, clinic, role, None, f"Demo {role}")[0].user
            user.is_administrator = role == Role.MANAGER
            user.set_password(password)
            user.save()
    return (
        f"Sign in as a manager:\n  Username: {MANAGER}\n  Password: {password}\n"
        f"With the same password, {MEMBER} sees what a clinic sees."
    )


def trickle_samples() -> Iterator[None]:
    """Submit a sample whenever a step finds the queue empty, so that a visitor's upload never waits long."""
    clinic, user = _clinic(), User.objects.get(username=MEMBER)
    for number in range(1, settings.DEMO_SAMPLES + 1):
        for analysis in analyses().values():
            accession = f"DEMO-{analysis.name[:3].upper()}-{number:02}"
            if not Sample.objects.filter(accession=accession).exists():
                while Job.objects.filter(queue="analysis", state__in=UNFINISHED).exists():
                    yield
                _submit(analysis, number, accession, clinic, user)


def _submit(analysis: Analysis, number: int, accession: str, clinic: Clinic, user: User) -> None:
    details = {
        "name": f"Synthetic {analysis.name} sample {number}",
        "accession": accession,
        "subject": f"SYN-{number:02}",
        "group": "Odd seeds" if number % 2 else "Even seeds",
    }
    with scratch_folder() as folder:
        parameters = analysis.demo.generate(folder, number)
        sent = [(uploads.whole_file(user, f.name, f.path), f.path) for f in files_under([folder], folder)]
        uploads.keep(sent, move=True)
    files = [upload for upload, _ in sent]
    job = submit_sample(Submission(clinic, analysis.name, files, parameters, details), user)
    # Spread over the past weeks, so that the dashboard has a course to show.
    Sample.objects.filter(jobs=job).update(created_at=timezone.now() - (number - 1) * DAYS_APART)
