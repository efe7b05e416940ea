"""Which model a clinic uses, and how to reach its files."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

from analysis.core.cards import HEAD_FILE, feature_space, read_card
from analysis.core.registry import analyses, get_analysis
from webapp.accounts.models import Clinic, User
from webapp.catalog.models import Model, Promotion
from webapp.common.files import fetch

if TYPE_CHECKING:
    from analysis.learn.head import Head

_feature_space = lru_cache(feature_space)


def starter_model(analysis: str) -> Model:
    folder = get_analysis(analysis).starter_model
    card = read_card(folder, analysis)
    return Model.objects.get_or_create(
        analysis=analysis,
        feature_space=_feature_space(folder),
        is_starter=True,
        defaults={"name": card.name, "card_json": card.model_dump_json(), "is_searchable": True},
    )[0]


def current_model(clinic_id: UUID, analysis: str) -> Model:
    promotion = Promotion.objects.filter(clinic=clinic_id, analysis=analysis).standing().first()
    return promotion.model if promotion else starter_model(analysis)


def models_by_clinic(user: User) -> dict[tuple[Clinic, str], Model]:
    """The current model of each of the user's clinics, for each analysis."""
    starters = {name: starter_model(name) for name in analyses()}
    current = {
        (clinic, name): model
        for clinic in Clinic.objects.visible_to(user)
        for name, model in starters.items()
    }
    promotions = Promotion.objects.visible_to(user).standing().select_related("clinic", "model")
    return current | {(promotion.clinic, promotion.analysis): promotion.model for promotion in promotions}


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
