from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    dependencies = [("samples", "0002_pending_deletions"), ("studies", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="ArchivedFile",
            fields=[
                (
                    "upload",
                    models.OneToOneField(
                        "samples.upload",
                        models.CASCADE,
                        primary_key=True,
                        related_name="archived",
                        serialize=False,
                    ),
                ),
                ("study", models.ForeignKey("studies.study", models.CASCADE, related_name="archived_files")),
                ("places", models.JSONField()),
            ],
        )
    ]
