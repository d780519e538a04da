import pytest

from trailhound.errors import StoreError
from trailhound.store import blobs


def test_commit_checkpoint_freezes_referenced_blobs_and_deletes_others(session):
    for name in ("segment", "report", blobs.make_checkpoint_chunk_name(checkpoint=1, index=0)):
        blobs.save_blob(session, name, name.encode())
    blobs.commit_checkpoint(session, number=1, chunk_count=1, referenced_names=["segment"])
    blobs.save_blob(session, "segment", b"from a late attempt")
    assert blobs.load_blobs_by_prefix(session, "") == [b"checkpoint-1-0", b"segment"]
    blobs.commit_checkpoint(session, number=2, chunk_count=0, referenced_names=[])
    with pytest.raises(StoreError, match="blob 'segment' of crawl 'crawl' was not found"):
        blobs.load_blob(session, "segment")


@pytest.mark.parametrize("prefix", ["a_", "a%", "a\\", "A"])
def test_load_blobs_by_prefix_matches_literally(session, prefix):
    for name in ("ab1", f"{prefix}1"):
        blobs.save_blob(session, name, name.encode())
    assert blobs.load_blobs_by_prefix(session, prefix) == [f"{prefix}1".encode()]
