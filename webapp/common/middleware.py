from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

# Plotly adds its rules to an empty style element, which this hash allows. It and the viewers set style
# attributes, which can run nothing and, under the other rules, load nothing from elsewhere.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; font-src 'self'; img-src 'self' data: blob:; "
    f"media-src 'self' blob:; worker-src 'self' blob:; style-src 'self' {_EMPTY_STYLE}; "
    "style-src-attr 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

Handler = Callable[[HttpRequest], HttpResponse]


def private_by_default(get_response: Handler) -> Handler:
    """Pages reach no other host, and nothing stays in a cache unless its view says so."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        response.setdefault("Cache-Control", "private, no-store")
        return response

    return middleware
