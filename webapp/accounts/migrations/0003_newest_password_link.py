from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_append_only_audit")]

    operations = [
        migrations.AddField(
            model_name="user",
            name="link_salt",
            field=models.CharField(default="", editable=False, max_length=32),
        )
    ]
