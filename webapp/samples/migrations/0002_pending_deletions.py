from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("samples", "0001_initial")]

    operations = [
        migrations.RenameModel("Litter", "PendingDeletion"),
        migrations.AddField(
            "sample",
            "requester",
            models.CharField(blank=True, help_text="Who asked for the test.", max_length=200),
        ),
        migrations.AddField("upload", "metadata", models.TextField(blank=True)),
        migrations.AlterField("upload", "is_dicom", models.BooleanField(default=False, null=True)),
    ]
