"""Sending one message to one person, so that one address's fate is never another's."""

import logging
import smtplib

from django.core.mail import send_mail

logger = logging.getLogger(__name__)


class NotSent(Exception):
    """The message is a sentence for the user."""


class Refused(NotSent):
    """The server answers, and may take messages for other addresses."""


def send(address: str, subject: str, text: str) -> None:
    try:
        send_mail(subject, text, None, [address])
    except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError, ValueError):
        logger.exception("The mail server refused a message")
        raise Refused("The mail server refused the address.") from None
    except OSError:
        logger.exception("The mail server could not be used")
        raise NotSent("The mail server does not answer, or does not accept this site.") from None
