from webapp.samples.models import Sample
from webapp.studies.models import Study


def uploaded(person, *names):
    return [person.upload(name, f"size,shade\n{size},1".encode()) for size, name in enumerate(names)]


def proposed(person, ids, **options):
    samples = person.post("batches/propose/", analysis="dots", uploads=ids, **options)["samples"]
    return [(sample["name"], sample["group"], len(sample["uploads"])) for sample in samples]


def test_each_file_or_subfolder_is_proposed_as_a_sample_or_each_folder_as_a_group(member):
    ids = uploaded(member, "day 1/ctrl/10.csv", "day 1/ctrl/2.csv", "day 1/drug/2.csv", "day 1/x.csv")
    assert proposed(member, ids) == [("ctrl", "", 2), ("drug", "", 1), ("x", "", 1)]
    assert proposed(member, ids, folders_are_groups=True) == [
        ("x", "", 1), ("2", "ctrl", 1), ("10", "ctrl", 1), ("2", "drug", 1),
    ]  # fmt: skip
    assert proposed(member, ids[:1]) == [("10", "", 1)] and not Sample.objects.exists()


def test_a_proposal_points_out_copies_and_takes_no_name_from_dicom(member):
    member.submit(b"size,shade\n0,1", accession="OLD")
    ids = [*uploaded(member, "a.csv"), *(member.upload(f"DOE^{n}/1", bytes(128) + b"DICM") for n in "AB")]
    samples = member.post("batches/propose/", analysis="dots", uploads=ids)["samples"]
    assert [(sample["name"], sample["duplicate_of"]) for sample in samples] == [
        ("a", "OLD"), ("Sample 2", None), ("Sample 3", "Sample 2"),
    ]  # fmt: skip


def test_a_batch_is_queued_whole_or_not_at_all(member, manager, work):
    first, second, taken = uploaded(member, "a.csv", "b.csv", "c.csv")
    member.post("samples/", 202, analysis="dots", uploads=[taken])
    request = {"analysis": "dots", "study": "Run 1", "parameters": {"um_per_px": 2}}
    rows = [{"uploads": [first], "name": "A", "subject": "S1", "group": "x"}, {"uploads": [second]}]
    member.post("batches/", 409, samples=[*rows, {"uploads": [taken]}], **request)
    member.post("batches/", 400, samples=[*rows, {"uploads": [first]}], **request)
    manager.post("batches/", 400, samples=rows, **request)
    assert (Sample.objects.count(), Study.objects.count()) == (1, 0)

    accepted = member.post("batches/", 202, samples=rows, **request)
    work()
    members = member.get(f"studies/{accepted['study']}/samples/")["results"]
    assert [(row["name"], row["subject"], row["group"]) for row in members] == [
        ("A", "S1", "x"),
        ("b.csv", "", ""),
    ]
    job = member.get(f"jobs/{accepted['samples'][1]['job']}/")
    assert (job["state"], job["parameters"]) == ("succeeded", {"um_per_px": 2})
    assert len(manager.get("reports/worklist/")["results"]) == 3
