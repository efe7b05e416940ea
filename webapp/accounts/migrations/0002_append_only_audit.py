from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.RunSQL(
            """
            CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS
                $$ BEGIN RAISE EXCEPTION 'The audit trail is append-only'; END $$;
            CREATE TRIGGER no_change BEFORE UPDATE OR DELETE ON accounts_auditentry
                FOR EACH ROW EXECUTE FUNCTION refuse_audit_change();
            CREATE TRIGGER no_truncation BEFORE TRUNCATE ON accounts_auditentry
                EXECUTE FUNCTION refuse_audit_change();
            """,
            "DROP FUNCTION refuse_audit_change CASCADE",
        )
    ]
