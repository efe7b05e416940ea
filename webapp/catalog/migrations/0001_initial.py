import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Model",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("analysis", models.CharField(max_length=40)),
                ("name", models.CharField(max_length=200)),
                ("is_starter", models.BooleanField(default=False)),
                ("feature_space", models.CharField(max_length=32)),
                ("card_json", models.TextField()),
                ("files", models.JSONField(default=list)),
                ("trained_subjects", models.JSONField(default=list)),
                ("is_searchable", models.BooleanField(default=False)),
                ("clinics", models.ManyToManyField(related_name="models", to="accounts.clinic")),
            ],
        ),
        migrations.CreateModel(
            name="Promotion",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("analysis", models.CharField(max_length=40)),
                ("rolled_back_at", models.DateTimeField(null=True)),
                (
                    "clinic",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="accounts.clinic"),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="promotions",
                        to="catalog.model",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="model",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_starter", True)),
                fields=("analysis", "feature_space"),
                name="one_row_per_starter",
            ),
        ),
    ]
