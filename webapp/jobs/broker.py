"""The Celery application."""

import os

from celery import Celery

RUN_NEXT = "coverslip.run_next"

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
app = Celery("coverslip", include=["webapp.jobs.worker"])
app.config_from_object("django.conf:settings", namespace="CELERY")
