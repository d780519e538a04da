"""Compares the converted graph with a numpy implementation of the architecture, on small random weights."""

import json
import math

import numpy as np
from safetensors.numpy import save_file

from trailhound.models.local.onnx_export import convert_model
from trailhound.models.local.transformer import TransformerEncoder

HIDDEN_SIZE, HEAD_COUNT, LAYER_COUNT = 32, 4, 2
CONFIG = {
    "hidden_size": HIDDEN_SIZE,
    "num_attention_heads": HEAD_COUNT,
    "num_hidden_layers": LAYER_COUNT,
    "layer_norm_eps": 1e-12,
    "pad_token_id": 1,
}


def make_random_weights():
    rng = np.random.default_rng(0)
    row_counts = {"word": 64, "position": 20, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": rng.normal(size=(count, HIDDEN_SIZE))
        for name, count in row_counts.items()
    }
    norm_prefixes = ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{index}" for index in range(LAYER_COUNT)):
        norm_prefixes += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
        attention = [f"attention.{name}" for name in ("self.query", "self.key", "self.value", "output.dense")]
        for name in [*attention, "intermediate.dense", "output.dense"]:
            weights[f"{layer}.{name}.weight"] = rng.normal(0, 0.2, (HIDDEN_SIZE, HIDDEN_SIZE))
            weights[f"{layer}.{name}.bias"] = rng.normal(0, 0.1, HIDDEN_SIZE)
    for name in norm_prefixes:
        weights |= {
            f"{name}.weight": rng.uniform(0.5, 2, HIDDEN_SIZE),
            f"{name}.bias": rng.normal(0, 0.1, HIDDEN_SIZE),
        }
    return {name: value.astype(np.float32) for name, value in weights.items()}


def compute_reference_output(weights, token_ids):
    def apply_dense(hidden, name):
        return hidden @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def apply_layer_norm(hidden, name):
        hidden = (hidden - hidden.mean(-1, keepdims=True)) / hidden.std(-1, keepdims=True)
        return hidden * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    word_embeddings, position_embeddings, type_embeddings = (
        weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    hidden = apply_layer_norm(
        word_embeddings[token_ids] + position_embeddings[2 : 2 + len(token_ids)] + type_embeddings[0],
        "embeddings",
    )
    for layer in (f"encoder.layer.{index}" for index in range(LAYER_COUNT)):
        query, key, value = (
            apply_dense(hidden, f"{layer}.attention.self.{name}").reshape(len(token_ids), HEAD_COUNT, -1)
            for name in ("query", "key", "value")
        )
        attention_weights = np.exp(
            np.einsum("qhd,khd->hqk", query, key) / math.sqrt(HIDDEN_SIZE / HEAD_COUNT)
        )
        attention = np.einsum(
            "hqk,khd->qhd", attention_weights / attention_weights.sum(-1, keepdims=True), value
        ).reshape(hidden.shape)
        hidden = apply_layer_norm(
            hidden + apply_dense(attention, f"{layer}.attention.output.dense"), f"{layer}.attention.output"
        )
        intermediate = apply_dense(hidden, f"{layer}.intermediate.dense")
        intermediate *= (1 + np.vectorize(math.erf)(intermediate / math.sqrt(2))) / 2
        hidden = apply_layer_norm(
            hidden + apply_dense(intermediate, f"{layer}.output.dense"), f"{layer}.output"
        )
    return hidden[0]


def test_converted_graph_matches_reference_implementation(tmp_path):
    weights = make_random_weights()
    save_file(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    convert_model(tmp_path, tmp_path)
    sequences = [[0, *range(10, 24), 2], [0, 5, 2], [0, 63, 7, 9, 2]]
    outputs = TransformerEncoder(tmp_path).encode_sequences(sequences)
    for sequence, output in zip(sequences, outputs, strict=True):
        expected = compute_reference_output(weights, sequence)
        assert np.linalg.norm(output - expected) < 0.1 * np.linalg.norm(expected)
