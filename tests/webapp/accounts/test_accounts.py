import pytest
from django.db import DatabaseError, connection, transaction
from rest_framework.test import APIClient

from webapp.accounts import people
from webapp.accounts.models import ApiToken, AuditEntry, Membership, User

PASSWORD = {"new_password1": "a long pass phrase", "new_password2": "a long pass phrase"}


def test_a_token_is_stored_hashed_and_stops_working_when_revoked(member):
    created = member.post("tokens/", 201, name="script")
    client = APIClient(HTTP_AUTHORIZATION=f"Bearer {created['token']}")
    assert client.get("/api/v1/samples/").status_code == 200
    assert created["token"][4:] not in str(list(ApiToken.objects.values())) + str(member.get("tokens/"))
    member.api.delete(f"/api/v1/tokens/{created['id']}/")
    refusal = client.get("/api/v1/samples/")
    assert (refusal.status_code, set(refusal.json())) == (401, {"code", "message", "file", "retryable"})


def test_a_user_who_may_no_longer_sign_in_loses_the_api_too(member):
    User.objects.update(is_active=False)
    member.get("samples/", 401)


def test_the_setup_link_makes_one_administrator_and_then_dies(client):
    link = f"/setup/{people.setup_token()}/"
    assert client.get("/setup/wrong/").status_code == 404
    form = {
        "username": "first",
        "password1": "a long pass phrase",
        "password2": "a long pass phrase",
        "clinic": "East",
    }
    assert client.post(link, form).url == "/"
    assert "East" in client.get("/people/").text
    assert APIClient().post(link, form | {"username": "second"}).status_code == 404
    assert User.objects.get().is_administrator


def test_a_new_user_sets_a_password_once_and_signs_in_in_any_letter_case(manager, client):
    added = manager.post(
        "memberships/", 201, clinic=str(manager.clinic.id), username="Newcomer", role="member"
    )
    assert client.post(client.get(added["password_link"]).url, PASSWORD).url == "/"
    assert "used already" in APIClient().get(added["password_link"], follow=True).text
    assert APIClient().post("/login/", {"username": "newcomer", "password": "a long pass phrase"}).url == "/"


def test_a_manager_cannot_take_over_another_clinics_user(manager, outsider):
    clinic = str(manager.clinic.id)
    assert (
        "taken"
        in manager.post("memberships/", 400, clinic=clinic, username="SOUTH-manager", role="member")[
            "message"
        ]
    )
    manager.post(f"users/{outsider.user.id}/password-link/", 404)
    manager.post(f"users/{manager.user.id}/password-link/", 403)
    manager.post("clinics/", 403, name="Mine")


def test_an_administrator_makes_a_manager_of_all_clinics_but_reads_no_samples_unasked(member, person):
    member.analyse()
    administrator = person("admin", "Office", "member")
    User.objects.filter(username="admin").update(is_administrator=True)
    assert administrator.get("samples/")["results"] == []
    administrator.patch(f"users/{administrator.user.id}/", manages_all_clinics=True)
    assert len(administrator.get("reports/worklist/")["results"]) == 1
    administrator.patch(f"users/{administrator.user.id}/", 400, is_administrator=False)


def test_the_audit_trail_says_who_viewed_downloaded_changed_and_signed(manager, member):
    report = member.analyse()
    member.page(f"/reports/{report['id']}/")
    member.get(f"reports/{report['id']}/files/dots.csv")
    manager.decide(manager.correct(report, "exclude", ["d0"]))
    entries = manager.get("audit/", sample=report["sample"])["results"]
    assert [(entry["actor"], entry["action"]) for entry in reversed(entries)] == [
        ("north-member", "submitted a sample"),
        ("north-member", "viewed a report"),
        ("north-member", "viewed a report"),
        ("north-member", "downloaded a file"),
        ("north-manager", "corrected findings"),
        ("north-manager", "approved a report"),
    ]


@pytest.mark.parametrize("statement", ["UPDATE {} SET actor = 'x'", "DELETE FROM {}", "TRUNCATE {}"])
def test_the_database_itself_refuses_to_change_the_audit_trail(member, statement):
    table = AuditEntry._meta.db_table
    with (
        pytest.raises(DatabaseError, match="append-only"),
        transaction.atomic(),
        connection.cursor() as cursor,
    ):
        cursor.execute(f"ALTER TABLE {table} ENABLE TRIGGER no_truncation")
        cursor.execute(statement.format(table))


def add(manager, username, status, role="member", **more):
    return manager.post(
        "memberships/", status, clinic=str(manager.clinic.id), username=username, role=role, **more
    )


def membership_of(person):
    return f"memberships/{Membership.objects.get(user=person.user).id}/"


@pytest.mark.parametrize("name", ["south-manager", "SOUTH-Manager", "ｓouth-manager"])
def test_a_name_in_use_gives_nobody_a_role_until_they_are_confirmed_as_the_one_meant(
    administrator, outsider, name
):
    asked = add(administrator, name, 400, "manager", full_name="Someone else")
    assert (asked["code"], list(asked["choices"])) == ("needs_input", ["existing"])
    assert "manager of South" in asked["message"] and len(outsider.get("clinics/")["results"]) == 1
    assert "password_link" not in add(administrator, name, 201, existing=True)
    assert len(outsider.get("clinics/")["results"]) == 2
    assert "no user" in add(administrator, "mistyped", 400, existing=True)["message"]


def test_a_removed_person_can_be_added_back_by_their_own_clinic_alone(manager, member, outsider):
    manager.delete(membership_of(member))
    assert "taken" in add(outsider, "north-member", 400, existing=True)["message"]
    assert add(manager, "north-member", 400)["code"] == "needs_input"
    add(manager, "north-member", 201, existing=True)
    assert member.get("clinics/")["results"][0]["name"] == "North"


def test_the_last_manager_can_neither_step_down_nor_leave(manager, member, person):
    away = person("away", "North", "manager")
    User.objects.filter(id=away.user.id).update(is_active=False)
    assert manager.patch(membership_of(manager), 400, role="member")["code"] == "last_manager"
    assert add(manager, "north-manager", 400, existing=True)["code"] == "last_manager"
    manager.delete(membership_of(manager), 400)
    member.patch(membership_of(member), 404, role="manager")
    manager.patch(membership_of(member), role="manager")
    assert manager.patch(membership_of(manager), role="member")["role"] == "member"


def test_a_clinic_is_renamed_by_its_manager_and_a_signed_report_keeps_its_name(manager, member, outsider):
    signed, path = manager.decide(member.analyse()), f"clinics/{manager.clinic.id}/"
    member.patch(path, 403, name="Mine")
    outsider.patch(path, 404, name="Mine")
    assert "already" in manager.patch(path, 400, name="SOUTH")["message"]
    assert manager.patch(path, name="NORTH")["name"] == "NORTH"
    assert manager.patch(path, name=" North  Bay ")["name"] == "North Bay"
    assert manager.get(f"reports/{signed['id']}/")["signature"]["identity"]["clinic"] == "North"


def test_a_new_password_link_cancels_the_one_before(administrator, member, client):
    path = f"users/{member.user.id}/password-link/"
    first = administrator.post(path)["password_link"]
    opened = client.get(first).url
    second = administrator.post(path)["password_link"]
    assert "newer one" in client.post(opened, PASSWORD).text
    assert "newer one" in client.get(first, follow=True).text
    assert client.post(client.get(second).url, PASSWORD).status_code == 302
