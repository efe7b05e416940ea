import django.db.models.deletion
import pgvector.django.halfvec
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("catalog", "0001_initial"),
        ("reports", "0001_initial"),
        ("samples", "0001_initial"),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("vector", pgvector.django.halfvec.HalfVectorField()),
                (
                    "clinic",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.clinic"
                    ),
                ),
                (
                    "finding",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="reports.finding"),
                ),
                (
                    "model",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="catalog.model"
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="samples.sample"),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["model", "clinic"], name="search_embe_model_i_a827c4_idx")],
            },
        ),
        migrations.CreateModel(
            name="SampleEmbedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("vector", pgvector.django.halfvec.HalfVectorField(null=True)),
                (
                    "model",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="catalog.model"
                    ),
                ),
                (
                    "result",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="reports.result"),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("model", "result"), name="one_embedding_per_result")
                ],
            },
        ),
    ]
