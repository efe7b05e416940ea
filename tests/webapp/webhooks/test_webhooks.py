import json
import socket
import ssl
import subprocess
from datetime import timedelta
from uuid import UUID

import pytest
from django.db import transaction
from django.utils import timezone
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from tests.support.webhook_receiver import receiver
from webapp.jobs.models import Job
from webapp.webhooks import addresses, posting, sending
from webapp.webhooks.models import Delivery, Webhook


@pytest.fixture
def system(settings):
    settings.WEBHOOK_ALLOW = ["127.0.0.1"]
    with receiver() as running:
        yield running


@pytest.fixture
def webhook(manager, system):
    added = manager.post("webhooks/", 201, url=system.url)
    return added | {"path": f"webhooks/{added['id']}/"}


def deliver(*, early=False):
    if early:
        Delivery.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    for id in Webhook.objects.values_list("id", flat=True):
        sending.deliver_due(id)


def try_once(manager, webhook):
    """Sends a test, and gives its entry of the log."""
    manager.post(f"{webhook['path']}test/", 202)
    deliver()
    return manager.get(f"{webhook['path']}deliveries/")["results"][0]


def test_jobs_and_decisions_arrive_signed_with_ids_alone_and_only_the_clinics_own(
    manager, outsider, system, webhook, work
):
    outsider.decide(outsider.analyse())
    signed = manager.decide(manager.analyse(accession="A-77"))
    rejected = manager.decide(manager.analyse([(1, 1)]), "reject", reason="Debris")
    failed = manager.submit(b"no,table")
    work()
    cancelled = manager.submit([(2, 2)])
    manager.post(f"jobs/{cancelled['job']}/cancel/")
    deliver()

    events = [Verifier(webhook["secret"]).verify(body, headers) for _, headers, body in system.requests]
    assert [(event["type"], event["data"]["sample"], event["data"].get("report")) for event in events] == [
        ("job.succeeded", signed["sample"], signed["id"]),
        ("report.approved", signed["sample"], signed["id"]),
        ("job.succeeded", rejected["sample"], rejected["id"]),
        ("report.rejected", rejected["sample"], rejected["id"]),
        ("job.failed", failed["id"], None),
        ("job.cancelled", cancelled["id"], None),
    ]
    assert all(UUID(value) for event in events for value in event["data"].values())
    assert {key for event in events for key in event} == {"type", "timestamp", "data"}
    assert {path for path, _, _ in system.requests} == {"/hook?key=1"}
    other = outsider.post("webhooks/", 201, url=system.url)
    with pytest.raises(WebhookVerificationError):
        Verifier(other["secret"]).verify(system.requests[0][2], system.requests[0][1])
    assert webhook["secret"] not in json.dumps(manager.get("webhooks/")) + manager.page(f"/{webhook['path']}")


def test_only_chosen_events_are_queued_and_only_if_their_change_commits(manager, webhook):
    manager.submit()
    with transaction.atomic():
        Job.objects.update(state="failed")
        assert Delivery.objects.count() == 1
        transaction.set_rollback(True)
    manager.patch(webhook["path"], for_jobs=False)
    manager.decide(manager.analyse([(1, 1)]))
    assert [delivery.type for delivery in Delivery.objects.all()] == ["report.approved"]


def test_a_message_is_tried_ten_times_under_one_id_and_then_again_by_hand(manager, system, webhook):
    system.statuses = [500] * 10
    entry = try_once(manager, webhook)
    deliver()
    assert entry["state"] == "pending" and len(system.requests) == 1  # it is not due yet
    for _ in range(12):
        deliver(early=True)
    assert len(system.requests) == 10 and Delivery.objects.get().state == "failed"
    manager.post(f"{webhook['path']}retry/")
    deliver()
    [entry] = manager.get(f"{webhook['path']}deliveries/")["results"]
    assert entry["state"] == "delivered" and [a["status"] for a in entry["attempts"]] == [500] * 10 + [204]
    assert {headers["webhook-id"] for _, headers, _ in system.requests} == {entry["id"]}
    page = manager.page(f"/{webhook['path']}")
    assert "It answered 500" in page and "own words" not in page


def test_gone_pauses_a_webhook_whose_messages_then_wait(manager, system, webhook):
    system.statuses = [410]
    try_once(manager, webhook)
    assert try_once(manager, webhook)["attempts"] == [] and "Paused" in manager.page("/webhooks/")
    manager.patch(webhook["path"], is_paused=False)
    deliver(early=True)
    assert set(Delivery.objects.values_list("state", flat=True)) == {"delivered"}


@pytest.mark.parametrize("status", [302, 307])
def test_no_redirect_is_followed_and_no_proxy_used(manager, system, webhook, monkeypatch, status):
    with receiver() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        system.statuses, system.redirect_to = [status], elsewhere.url
        entry = try_once(manager, webhook)
    assert not elsewhere.requests and entry["state"] == "pending"
    assert "not followed" in entry["attempts"][0]["outcome"]


def test_a_receiver_that_answers_a_byte_at_a_time_is_cut_off(manager, system, webhook, monkeypatch):
    monkeypatch.setattr(posting, "SECONDS_TO_ANSWER", 0.5)
    system.statuses = [0]
    assert "no answer in time" in try_once(manager, webhook)["attempts"][0]["outcome"]


def test_a_name_that_comes_to_mean_another_address_is_not_followed_there(manager, system, monkeypatch):
    answers, look_up = ["127.0.0.1", "127.0.0.1", "127.0.0.2"], socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *more, **options: look_up(
            answers.pop(0) if host == "localhost" else host, *more, **options
        ),
    )
    with receiver("127.0.0.2", system.server_port) as forbidden:
        added = manager.post("webhooks/", 201, url=f"http://localhost:{system.server_port}")
        webhook = {"path": f"webhooks/{added['id']}/"}
        assert try_once(manager, webhook)["state"] == "delivered"
        assert "does not allow" in try_once(manager, webhook)["attempts"][0]["outcome"]
        assert manager.patch(webhook["path"], 400, url=forbidden.url)["code"] == "bad_address"
    assert len(system.requests) == 1 and not forbidden.requests


def test_tls_is_checked_against_the_hosts_name(manager, system, tmp_path, monkeypatch):
    files = [tmp_path / "certificate.pem", tmp_path / "key.pem"]
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=lab -addext subjectAltName=DNS:localhost"
    subprocess.run([*command.split(), "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*files)
    with receiver(tls=tls) as secure:

        def outcome(host):
            added = manager.post("webhooks/", 201, url=f"https://{host}:{secure.server_port}/")
            return try_once(manager, {"path": f"webhooks/{added['id']}/"})["attempts"][0]["outcome"]

        assert "not trusted" in outcome("localhost")
        monkeypatch.setenv("SSL_CERT_FILE", str(files[0]))
        assert "not trusted" in outcome("127.0.0.1") and "204" in outcome("localhost")


@pytest.mark.parametrize(
    ("allow", "address", "is_allowed"),
    [
        ("", "127.0.0.1", False),
        ("127.0.0.0/30", "127.0.0.3", True),
        ("127.0.0.0/30", "127.0.0.4", False),
        ("127.0.0.1", "::ffff:127.0.0.1", True),
        ("LIMS.example.org", "127.0.0.1", False),
        ("0.0.0.0/0,::/0", "127.0.0.1", False),
        ("0.0.0.0/0,::/0", "::ffff:127.0.0.1", False),
        ("0.0.0.0/0,::/0", "::1", False),
        ("0.0.0.0/0,::/0", "10.0.0.1", False),
        ("0.0.0.0/0", "11.0.0.1", True),
        (" LIMS.example.org", "11.0.0.1", True),
        ("other.example.org,10.0.0.0/8", "11.0.0.1", False),
    ],
)
def test_a_private_address_needs_its_own_network_in_the_list(settings, allow, address, is_allowed):
    """The rule alone: nothing is looked up or connected to."""
    settings.WEBHOOK_ALLOW = allow.split(",")
    assert addresses.is_allowed("lims.example.org", address) == is_allowed


def test_bad_addresses_members_and_an_empty_list_are_refused(manager, member, system, settings):
    host = f"127.0.0.1:{system.server_port}"
    for url in (
        f"ftp://{host}",
        f"http://a:b@{host}",
        f"http://{host}/a\r\nb",
        f"http://{host}9999",
        "http://[",
    ):
        assert manager.post("webhooks/", 400, url=url)["code"] == "bad_address"
    member.post("webhooks/", 403, url=system.url)
    path = f"webhooks/{manager.post('webhooks/', 201, url=system.url)['id']}/"
    member.get(path, 404)
    settings.WEBHOOK_ALLOW = []
    manager.post("webhooks/", 400, url=system.url)
    assert "does not allow" in try_once(manager, {"path": path})["attempts"][0]["outcome"]
    assert "COVERSLIP_WEBHOOK_ALLOW" in manager.page("/webhooks/") and not system.requests
    manager.delete(path)
    assert not Delivery.objects.exists()
