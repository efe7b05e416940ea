"""The Jinja environment of the site's pages."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import jinja2
from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timesince

from analysis.core.registry import analyses
from analysis.report.rendering import FILTERS


def environment(**options: Any) -> jinja2.Environment:
    jinja = jinja2.Environment(**options, trim_blocks=True, lstrip_blocks=True)
    jinja.globals.update(
        static=static, url=url, with_query=with_query, analyses=analyses, is_demo=settings.IS_DEMO
    )
    jinja.policies["json.dumps_kwargs"] = {"cls": DjangoJSONEncoder, "separators": (",", ":")}
    jinja.filters.update(FILTERS, when=when, pairs=pairs, since=timesince, file_size=filesizeformat)
    return jinja


def url(name: str, *arguments: object) -> str:
    return reverse(name, args=arguments)


def with_query(request: HttpRequest, **changes: object) -> str:
    """This page's query string, with some values replaced."""
    query = request.GET.copy()
    for name, value in changes.items():
        query[name] = str(value)
    return f"?{query.urlencode()}"


def pairs(items: Iterable[object], value: str, title: str) -> list[tuple[Any, Any]]:
    """The options of a select."""
    return [(getattr(item, value), getattr(item, title)) for item in items]


def when(moment: datetime) -> str:
    local = timezone.localtime(moment)
    return f"{local.day} {local:%b %Y, %H:%M}"
