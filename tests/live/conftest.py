"""The whole product as `coverslip up` runs it: web server, workers, child processes and a browser."""

import os

import pytest

from tests.support.live_site import live_site

PASSWORD = "a long pass phrase"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    environment = os.environ | {"COVERSLIP_WEBHOOK_ALLOW": "127.0.0.1"}
    with live_site(tmp_path_factory.mktemp("live") / "data", env=environment) as running:
        yield running


@pytest.fixture
def sign_in(site, page):
    """Signs a new user in. The test fails if a page asks another host for anything."""
    strays = []
    page.set_default_timeout(120_000)
    page.on("request", lambda r: r.url.startswith((site.url, "blob:", "data:")) or strays.append(r.url))
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and strays.append(message.text)
    )

    def sign_in(name, clinic, role):
        client = site.add_user(name, clinic, role)
        page.goto(client.password_link)
        page.get_by_label("New password", exact=True).fill(PASSWORD)
        page.get_by_label("New password confirmation").fill(PASSWORD)
        page.get_by_role("button", name="Save and sign in").click()
        page.locator("summary", has_text=name).click()
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{site.url}/")
        return client

    yield sign_in
    assert not strays
