"""A manager's pages in a browser, and a message that the real scheduler delivers."""

from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.webhook_receiver import receiver


def test_a_manager_adds_a_person_back_and_registers_a_webhook(site, page, sign_in):
    sign_in("north", "North", "manager")
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))

    def add_person(name):
        page.get_by_label("Username").fill(name)
        page.get_by_label("E-mail").fill("new@example.org")
        page.get_by_role("button", name="Add person").click()

    page.goto(f"{site.url}/people/")
    add_person("newcomer")
    page.get_by_role("button", name="Done").click()
    row = page.get_by_role("row", name="newcomer")
    row.get_by_role("button", name="Remove").click()
    row.wait_for(state="detached")
    add_person("NEWCOMER")
    row.wait_for()
    assert "Is this the same person?" in questions[-1]
    page.get_by_role("button", name="Make member").click()
    page.get_by_text("is the last manager of North").wait_for()

    with receiver() as system:
        system.statuses = [503]
        page.goto(f"{site.url}/webhooks/")
        page.get_by_label("Address").fill(system.url)
        page.get_by_role("button", name="Add the webhook").click()
        secret = page.get_by_label("The secret").input_value()
        page.get_by_role("button", name="Done").click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.locator("#log")).to_contain_text("Delivered", timeout=120_000)
    assert [Webhook(secret).verify(body, headers)["type"] for _, headers, body in system.requests] == [
        "webhook.test"
    ] * 2
