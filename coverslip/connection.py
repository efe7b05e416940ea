"""Requests to a site's API, which are repeated while it is away."""

import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from coverslip.errors import AnalysisFailed, error_from

if TYPE_CHECKING:
    from requests import Response

TIMEOUT_SECONDS = (10, 300)  # to connect, and between bytes of the answer
PAUSE_SECONDS = (0.25, 10.0)  # the first, and the longest
# Busy, too many requests, or away behind a proxy.
_PASSING = (423, 429, 502, 503, 504)


class Connection:
    """Every request that the client makes is safe to repeat."""

    def __init__(self, url: str, token: str, patience: float) -> None:
        import requests

        self.api = url.rstrip("/").removesuffix("/api/v1") + "/api/v1/"
        self.patience = patience
        self._session = requests.Session()

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {token.strip()}"
            return request

        self._session.auth = sign  # a plain header would give way to ~/.netrc

    def call(self, method: str, path: str, expected: Collection[int] = (), **options: Any) -> "Response":
        """Raises for any error but the `expected` ones."""
        answer = self._answer(method, path, options)
        if answer.is_redirect:  # following it would turn a POST into a GET
            raise AnalysisFailed(f"The site has moved to {answer.headers['Location']}. Give that address.")
        if answer.ok or answer.status_code in expected:
            return answer
        if answer.headers.get("Content-Type") != "application/json" or not answer.content:
            raise AnalysisFailed(f"{self.api} answered {answer.status_code} {answer.reason}.")
        if answer.status_code in (401, 403):
            raise PermissionError(answer.json()["message"])
        raise error_from(answer.json())

    def _answer(self, method: str, path: str, options: dict[str, Any]) -> "Response":
        from requests import exceptions

        deadline, pause = time.monotonic() + self.patience, PAUSE_SECONDS[0]
        while True:
            is_last = time.monotonic() >= deadline
            try:
                answer = self._session.request(
                    method, self.api + path, timeout=TIMEOUT_SECONDS, allow_redirects=False, **options
                )
                if is_last or answer.status_code not in _PASSING:
                    return answer
            except (exceptions.ConnectionError, exceptions.Timeout, exceptions.ChunkedEncodingError) as error:
                if is_last or isinstance(error, exceptions.SSLError):
                    raise ConnectionError(f"{self.api} does not answer: {error}") from None
            time.sleep(pause)
            pause = min(2 * pause, PAUSE_SECONDS[1])
