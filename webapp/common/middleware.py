from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

# The hash allows an empty style element, to which Plotly adds its rules.
# Style attributes can run nothing and, under the other rules, load nothing from elsewhere.
_STYLES = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; font-src 'self'; img-src 'self' data: blob:; "
    f"media-src 'self' blob:; worker-src 'self' blob:; style-src 'self' {_STYLES}; "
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
