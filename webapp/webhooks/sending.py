"""Delivering messages, in threads of the scheduler's process, so that a slow receiver holds up no job."""

import json
import logging
import random
import ssl
import time
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from http.client import HTTPException
from typing import NoReturn
from uuid import UUID

from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone
from standardwebhooks import Webhook as Signer

from analysis.core.errors import InputError
from webapp.webhooks.models import Delivery, State, Webhook
from webapp.webhooks.posting import post

logger = logging.getLogger(__name__)

# The spec's example of a schedule: ten tries in three days.
PAUSES = [
    timedelta(seconds=5),
    *(timedelta(minutes=minutes) for minutes in (5, 30, 120, 300, 600, 840, 1200, 1440)),
]
LEASE = timedelta(minutes=2)  # after which a message is tried again, should its sender have died
KEEP_MESSAGES = timedelta(days=30)
KEEP_ATTEMPTS = 30
WEBHOOKS_AT_ONCE = 8
MESSAGES_A_TURN = 20
SECONDS_BETWEEN_ROUNDS = 1
GONE = 410


def run_forever() -> NoReturn:
    pool, turns = ThreadPoolExecutor(WEBHOOKS_AT_ONCE), dict[UUID, Future[None]]()
    while True:
        turns = {id: turn for id, turn in turns.items() if not turn.done()}
        try:
            Delivery.objects.filter(created_at__lt=Now() - KEEP_MESSAGES).delete()
            waiting = Delivery.objects.due().exclude(webhook__in=list(turns))
            for id in waiting.values_list("webhook", flat=True).distinct():
                turns[id] = pool.submit(_turn, id)
        except Exception:
            logger.exception("Webhooks' messages could not be read")
            connection.close()
        time.sleep(SECONDS_BETWEEN_ROUNDS)


def _turn(webhook: UUID) -> None:
    try:
        deliver_due(webhook)
    except Exception:
        logger.exception("A webhook's messages could not be sent", extra={"webhook": webhook})
    finally:
        connection.close()


def deliver_due(webhook: UUID) -> None:
    """Oldest first, until one fails: the rest would fail as slowly, while other webhooks wait."""
    due = Delivery.objects.due().filter(webhook=webhook)
    for delivery in due.select_related("webhook").order_by("created_at")[:MESSAGES_A_TURN]:
        is_ours = due.filter(id=delivery.id, due_at=delivery.due_at).update(due_at=Now() + LEASE)
        if is_ours and not _attempt(delivery):
            return


def _attempt(delivery: Delivery) -> bool:
    now = timezone.now()
    status, outcome = _send(delivery)
    is_delivered = status is not None and 200 <= status < 300
    attempt = {"at": now.isoformat(), "status": status, "outcome": outcome}
    changes: dict[str, object] = {"attempts": [*delivery.attempts, attempt][-KEEP_ATTEMPTS:]}
    if is_delivered:
        changes["state"] = State.DELIVERED
    elif delivery.failures < len(PAUSES):
        pause = PAUSES[delivery.failures] * random.uniform(1, 1.1)
        changes |= {"failures": delivery.failures + 1, "due_at": Now() + pause}
    else:
        changes["state"] = State.FAILED
    Delivery.objects.filter(id=delivery.id).update(**changes)
    if status == GONE:
        Webhook.objects.filter(id=delivery.webhook_id).update(is_paused=True)
    return is_delivered


def _send(delivery: Delivery) -> tuple[int | None, str]:
    """The answer's status if there was one, and what happened, in words."""
    event = {"type": delivery.type, "timestamp": delivery.created_at.isoformat(), "data": delivery.ids}
    id, now, body = str(delivery.id), timezone.now(), json.dumps(event, separators=(",", ":"))
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Coverslip",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(delivery.webhook.secret).sign(id, now, body),
    }
    try:
        status = post(delivery.webhook.url, headers, body.encode())
    except InputError as error:
        return None, error.message
    except ssl.SSLCertVerificationError:
        return None, "Its certificate is not trusted."
    except ConnectionRefusedError:
        return None, "It refused the connection."
    except (OSError, HTTPException):
        return None, "It gave no answer in time."
    if status == GONE:
        return status, "It answered 410 Gone, so the webhook is paused."
    return status, f"It answered {status}{', and redirects are not followed' * (300 <= status < 400)}."
