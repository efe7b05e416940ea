"""The one-command launcher of Postgres, Redis, the web server and the workers."""
