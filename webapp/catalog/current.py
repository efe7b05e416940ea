"""Which model a clinic uses, and how to reach its files."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

from analysis.core.cards import HEAD_FILE, read_card
from analysis.core.registry import analyses, get_analysis
from webapp.accounts.models import Clinic, User
from webapp.catalog.models import Model, Promotion, starter_space
from webapp.common.files import fetch

if TYPE_CHECKING:
    from analysis.learn.head import Head


def starter_model(analysis: str) -> Model:
    card = read_card(get_analysis(analysis).starter_model, analysis)
    described = {"name": card.name, "card_json": card.model_dump_json()}
    model, _ = Model.objects.get_or_create(
        analysis=analysis,
        feature_space=starter_space(analysis),
        is_starter=True,
        defaults=described | {"is_searchable": True},
    )
    if model.card_json != described["card_json"]:  # an upgrade brought a new card for the same weights
        Model.objects.filter(id=model.id).update(**described)
        model.refresh_from_db()
    return model


def current_model(clinic_id: UUID, analysis: str) -> Model:
    promotion = Promotion.objects.filter(clinic=clinic_id, analysis=analysis).standing().first()
    # A clinic that chose the starter follows it through upgrades.
    return promotion.model if promotion and not promotion.model.is_starter else starter_model(analysis)


def models_by_clinic(user: User) -> dict[tuple[Clinic, str], Model]:
    """The current model of each of the user's clinics, for each analysis."""
    starters = {name: starter_model(name) for name in analyses()}
    current = {
        (clinic, name): model
        for clinic in Clinic.objects.visible_to(user)
        for name, model in starters.items()
    }
    promotions = Promotion.objects.visible_to(user).standing().select_related("clinic", "model")
    return current | {(p.clinic, p.analysis): p.model for p in promotions if not p.model.is_starter}


def model_folder(model: Model, scratch: Path) -> Path:
    if model.is_starter:
        return get_analysis(model.analysis).starter_model
    for name in model.files:
        fetch(f"{model.prefix}/{name}", scratch / "model" / name)
    return scratch / "model"


@lru_cache(maxsize=32)
def head_of(model: Model) -> "Head | None":
    from analysis.learn.head import Head

    if HEAD_FILE not in model.files:
        return None
    with tempfile.TemporaryDirectory() as folder:
        fetch(f"{model.prefix}/{HEAD_FILE}", Path(folder) / HEAD_FILE)
        return Head.load(Path(folder))
