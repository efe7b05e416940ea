import pytest
from botocore.stub import Stubber

from webapp.common.bucket import Bucket


@pytest.mark.parametrize(
    ("region", "place"),
    [("us-east-1", {}), ("eu-west-2", {"CreateBucketConfiguration": {"LocationConstraint": "eu-west-2"}})],
)
def test_a_bucket_is_made_in_its_region_as_aws_wants_it_asked(region, place):
    keys = {"access_key": "a", "secret_key": "b"}
    bucket = Bucket(bucket_name="lab", region_name=region, endpoint_url="http://127.0.0.1", **keys)
    with Stubber(bucket.client) as aws:
        aws.add_client_error("head_bucket", "404", http_status_code=404)
        aws.add_response("create_bucket", {}, {"Bucket": "lab", **place})
        bucket.prepare()
        aws.assert_no_pending_responses()
