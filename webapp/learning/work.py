from uuid import UUID

from django.utils import timezone

from analysis.core.cards import ModelCard
from webapp.catalog.current import current_model, model_folder
from webapp.catalog.models import Model
from webapp.common.files import store_folder
from webapp.common.templates import when
from webapp.jobs.kinds import job_kind
from webapp.jobs.run import Run
from webapp.learning.examples import Material


@job_kind("train", "long", for_managers=True)
def train(run: Run) -> None:
    analysis, clinics = run.job.arguments["analysis"], [UUID(id) for id in run.job.arguments["clinics"]]
    current = current_model(clinics[0], analysis)
    run.report("Gathering the examples", 0)
    material = Material(clinics, current)
    material.check_subjects()
    examples = material.examples(with_features=True)
    examples.save(run.scratch / "examples.npz")
    arguments = {
        "analysis": analysis,
        "examples": run.scratch / "examples.npz",
        "model": model_folder(current, run.scratch),
        "out": run.scratch / "candidate",
        "name": f"Lab model of {when(timezone.now())}",
    }
    card = ModelCard.model_validate(run.in_child("retrain", arguments))
    candidate = Model(
        analysis=analysis,
        name=card.name,
        feature_space=current.feature_space,
        card_json=card.model_dump_json(),
        trained_subjects=sorted(set(examples.subjects[~examples.held_back()].tolist())),
    )
    candidate.files = list(store_folder(run.scratch / "candidate", candidate.prefix))
    with run.finishing() as output:
        candidate.save()
        candidate.clinics.set(run.job.arguments["clinics"])
        output["model"] = str(candidate.id)
