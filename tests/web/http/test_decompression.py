import gzip

from hypothesis import given, settings
from hypothesis import strategies as st

from trailhound.web.http.decompression import StreamDecompressor


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.binary(max_size=40), min_size=1, max_size=3), st.sampled_from([1, 5000]), st.integers(1, 50)
)
def test_gzip_output_is_independent_of_chunk_boundaries(members, repeat_count, chunk_size):
    compressed = b"".join(gzip.compress(member * repeat_count) for member in members) + b"<!-- padding -->"
    decompressor = StreamDecompressor("gzip")
    outputs = [
        output
        for offset in range(0, len(compressed), chunk_size)
        for output in decompressor.feed(compressed[offset : offset + chunk_size])
    ]
    decompressor.finish()
    assert b"".join(outputs) == b"".join(member * repeat_count for member in members)
