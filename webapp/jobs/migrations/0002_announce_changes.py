from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [
        migrations.RunSQL(
            """
            CREATE FUNCTION announce_job() RETURNS trigger LANGUAGE plpgsql AS
                $$ BEGIN PERFORM pg_notify('job_changed', NEW.id::text); RETURN NULL; END $$;
            CREATE TRIGGER announce AFTER UPDATE ON jobs_job FOR EACH ROW
                WHEN ((OLD.state, OLD.stage, OLD.progress) IS DISTINCT FROM (NEW.state, NEW.stage, NEW.progress))
                EXECUTE FUNCTION announce_job();
            """,
            "DROP FUNCTION announce_job CASCADE",
        )
    ]
