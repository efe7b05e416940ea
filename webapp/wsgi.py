import os
import threading
import time

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

SECONDS_BETWEEN_CLEARINGS = 3600


def _keep_incoming_clear() -> None:
    """That folder is on the web server's own disk, which the scheduler may not share."""
    from webapp.samples.uploads import clear_incoming

    while True:
        clear_incoming()
        time.sleep(SECONDS_BETWEEN_CLEARINGS)


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
application = get_wsgi_application()
get_resolver().check()  # loads the views now, and not in the first request
threading.Thread(target=_keep_incoming_clear, daemon=True).start()
