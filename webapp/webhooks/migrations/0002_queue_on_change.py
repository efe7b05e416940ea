from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("webhooks", "0001_initial"),
        ("jobs", "0002_announce_changes"),
        ("reports", "0002_packed_numbers_and_reruns"),
    ]

    # The lock keeps a webhook from being deleted under its new message, which would fail the change itself.
    operations = [
        migrations.RunSQL(
            """
            CREATE FUNCTION queue_webhooks(clinic uuid, event text, named jsonb) RETURNS void LANGUAGE plpgsql AS $$
            BEGIN
                INSERT INTO webhooks_delivery (id, created_at, webhook_id, type, ids)
                SELECT gen_random_uuid(), clock_timestamp(), id, event, jsonb_strip_nulls(named || jsonb_build_object('clinic', clinic))
                FROM webhooks_webhook
                WHERE clinic_id = clinic AND CASE WHEN starts_with(event, 'job.') THEN for_jobs ELSE for_reports END
                FOR KEY SHARE;
            END $$;

            CREATE FUNCTION webhook_of_job() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN
                IF NEW.state IS DISTINCT FROM OLD.state AND NEW.state IN ('succeeded', 'failed', 'cancelled')
                        AND NEW.kind IN ('analyze', 'import', 'train') THEN
                    PERFORM queue_webhooks(NEW.clinic_id, 'job.' || NEW.state, jsonb_build_object(
                        'job', NEW.id, 'sample', NEW.sample_id, 'report', NEW.output->>'report', 'model', NEW.output->>'model'));
                END IF;
                RETURN NULL;
            END $$;
            CREATE TRIGGER webhook AFTER INSERT OR UPDATE OF state ON jobs_job
                FOR EACH ROW EXECUTE FUNCTION webhook_of_job();

            CREATE FUNCTION webhook_of_report() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN
                IF NEW.status <> OLD.status AND NEW.status IN ('approved', 'rejected') THEN
                    PERFORM queue_webhooks(clinic_id, 'report.' || NEW.status, jsonb_build_object('report', NEW.id, 'sample', id))
                    FROM samples_sample WHERE id = NEW.sample_id;
                END IF;
                RETURN NULL;
            END $$;
            CREATE TRIGGER webhook AFTER UPDATE OF status ON reports_report
                FOR EACH ROW EXECUTE FUNCTION webhook_of_report();
            """,
            "DROP FUNCTION webhook_of_job, webhook_of_report, queue_webhooks CASCADE",
        )
    ]
