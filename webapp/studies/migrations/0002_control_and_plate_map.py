from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("studies", "0001_initial")]

    operations = [
        migrations.AddField(
            "study",
            "control",
            models.CharField(
                blank=True, help_text="The group that the others are compared with.", max_length=200
            ),
        ),
        migrations.AddField("study", "plate_map", models.JSONField(default=dict)),
    ]
