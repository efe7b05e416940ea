"""Deleting from a bucket that keeps versions, on a real S3 server."""

from tests.support.deployment import deployment
from webapp.common.bucket import Bucket


def test_removing_a_folder_takes_its_old_versions_and_unfinished_parts_and_no_neighbour(tmp_path):
    with deployment(tmp_path) as lab:
        given = lab.environment("prepare", "prepare")
        keys = {name: given[f"COVERSLIP_S3_{name.upper()}"] for name in ("access_key", "secret_key")}
        bucket = Bucket(
            bucket_name="versioned", endpoint_url=given["COVERSLIP_S3_URL"], region_name="us-east-1", **keys
        )
        bucket.prepare()
        client, place = bucket.client, {"Bucket": "versioned"}
        client.put_bucket_versioning(**place, VersioningConfiguration={"Status": "Enabled"})
        for key in (
            "samples/1/a",
            "samples/1/a",
            "samples/1/hidden",
            "originals/1",
            "samples/10/a",
            "originals/10",
        ):
            client.put_object(**place, Key=key, Body=b"Doe")
        client.delete_object(**place, Key="samples/1/hidden")
        for key in ("samples/1/cut off", "originals/1", "originals/10"):
            started = client.create_multipart_upload(**place, Key=key)
            client.upload_part(**place, Key=key, UploadId=started["UploadId"], PartNumber=1, Body=b"Doe")

        for prefix in ("samples/1", "originals/1", "samples/never"):
            bucket.remove(prefix)
        left = client.list_object_versions(**place)
        assert sorted(version["Key"] for version in left["Versions"]) == ["originals/10", "samples/10/a"]
        assert not left.get("DeleteMarkers")
        assert [part["Key"] for part in client.list_multipart_uploads(**place)["Uploads"]] == ["originals/10"]
