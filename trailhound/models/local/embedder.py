"""Converts text to token ids and to unit vectors, whose dot product is the cosine similarity of two texts."""

import threading
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from trailhound.models.local.transformer import FloatArray, TransformerEncoder

type TokenIds = tuple[int, ...]

_MAX_TOKENS_PER_TEXT = 256
_MAX_CACHED_EMBEDDINGS = 10_000
_START_TOKEN_ID = 0
_END_TOKEN_ID = 2


class TextEmbedder:
    """The tokenizer and the encoder, with a first-in, first-out cache of embeddings. Thread-safe."""

    def __init__(self, model_directory: Path) -> None:
        self._tokenizer = Tokenizer.from_file(model_directory / "tokenizer.json").compile()
        self._encoder = TransformerEncoder(model_directory)
        self._cache: dict[TokenIds, FloatArray] = {}
        self._cache_lock = threading.Lock()

    def tokenize_texts(self, texts: Sequence[str]) -> list[TokenIds]:
        """Return 1 to _MAX_TOKENS_PER_TEXT ids for each text. A special token in a text is plain text."""
        encodings = self._tokenizer.encode_batch(
            list(texts),
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=Truncation(max_length=_MAX_TOKENS_PER_TEXT),
        )
        return [tuple(encoding.ids) or (_END_TOKEN_ID,) for encoding in encodings]

    def embed_texts(self, texts: Sequence[str]) -> FloatArray:
        """Return a unit vector for each of one or more `texts`. This runs the encoder, so it is slow."""
        sequences = self.tokenize_texts(texts)
        with self._cache_lock:
            embeddings = {ids: self._cache[ids] for ids in sequences if ids in self._cache}
        uncached = [ids for ids in dict.fromkeys(sequences) if ids not in embeddings]
        outputs = self._encoder.encode_sequences([(_START_TOKEN_ID, *ids, _END_TOKEN_ID) for ids in uncached])
        embeddings.update(zip(uncached, outputs, strict=True))
        self._update_cache(embeddings)
        return normalize_vectors(np.array([embeddings[ids] for ids in sequences]))

    def embed_tokens(self, token_ids: NDArray[np.int64]) -> FloatArray:
        """Return a context-free unit vector for each token. This is only a table lookup."""
        return normalize_vectors(self._encoder.get_token_embeddings(token_ids))

    def _update_cache(self, embeddings: dict[TokenIds, FloatArray]) -> None:
        with self._cache_lock:
            self._cache.update(embeddings)
            excess_count = max(0, len(self._cache) - _MAX_CACHED_EMBEDDINGS)
            for oldest_key in list(islice(self._cache, excess_count)):
                del self._cache[oldest_key]


def normalize_vectors(vectors: FloatArray) -> FloatArray:
    """Scale `vectors` to unit length along the last axis."""
    normalized: FloatArray = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return normalized
