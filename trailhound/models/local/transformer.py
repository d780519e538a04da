"""Runs the model that `onnx_export` converted, with ONNX Runtime."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float32]

# Larger batches do not fit in the CPU cache, and run slower.
_MAX_TOKENS_PER_BATCH = 320
_MAX_THREADS = 8


class TransformerEncoder:
    """The ONNX graph, and the token and position embedding tables that are stored outside it."""

    def __init__(self, model_directory: Path) -> None:
        # Official builds of ONNX Runtime send telemetry unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Running batches in parallel scales better than the runtime's own threads, which also busy-wait.
        options.intra_op_num_threads = 1
        self._executor = ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MAX_THREADS))
        graph_path = str(model_directory / "graph.onnx")
        self._session = onnxruntime.InferenceSession(graph_path, options, providers=["CPUExecutionProvider"])
        self._quantized_tokens = np.asarray(np.load(model_directory / "tokens.npy", mmap_mode="r"))
        self._token_scales = np.load(model_directory / "scales.npy")
        self._position_embeddings = np.load(model_directory / "places.npy")

    def get_token_embeddings(self, token_ids: NDArray[np.int64]) -> FloatArray:
        """Return the dequantized input embedding of each token."""
        embeddings: FloatArray = self._quantized_tokens[token_ids] * self._token_scales[token_ids][:, None]
        return embeddings

    def encode_sequences(self, sequences: Sequence[Sequence[int]]) -> list[FloatArray]:
        """Return an unnormalized embedding for each sequence of token ids, in the same order."""
        outputs: dict[int, FloatArray] = {}
        batches = list(_batch_by_length([len(sequence) for sequence in sequences]))
        batch_inputs = ([sequences[index] for index in batch] for batch in batches)
        for batch, batch_outputs in zip(
            batches, self._executor.map(self._encode_batch, batch_inputs), strict=True
        ):
            outputs.update(zip(batch, batch_outputs, strict=True))
        return [outputs[index] for index in range(len(sequences))]

    def _encode_batch(self, sequences: list[Sequence[int]]) -> FloatArray:
        lengths = np.array([len(sequence) for sequence in sequences], np.int32)
        hidden_size = self._position_embeddings.shape[1]
        inputs = np.zeros((len(sequences), lengths.max(), hidden_size), np.float32)
        for row, sequence in zip(inputs, sequences, strict=True):
            length = len(sequence)
            row[:length] = self.get_token_embeddings(np.array(sequence)) + self._position_embeddings[:length]
        outputs: FloatArray = self._session.run(None, {"tokens": inputs, "lengths": lengths})[0][:, 0]
        return outputs


def _batch_by_length(lengths: list[int]) -> Iterator[list[int]]:
    """Yield batches of indexes into `lengths`, grouping similar lengths to minimize padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > _MAX_TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
