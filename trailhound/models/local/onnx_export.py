"""Converts the published weights of an XLM-RoBERTa model to an 8-bit ONNX graph.

The graph is built by hand because:

- No ONNX export of the pinned revision is known to be published, and the rating constants are tuned to
  that revision's weights.
- The standard exporter, optimum, needs PyTorch.
- `QueryEmbedding.match_tokens` reads the token embedding table directly, so it is stored outside the graph.
"""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (registers bfloat16, the dtype of the published weights, with numpy)
import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from trailhound.models.local.transformer import FloatArray

_CONTRIB_DOMAIN = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""
# Weights use 7 bits, because products of full 8-bit weights overflow on processors without VNNI.
_MAX_QUANTIZED_WEIGHT = 63
_MAX_QUANTIZED_EMBEDDING = 127


def convert_model(source_directory: Path, output_directory: Path) -> None:
    """Convert `config.json` and `model.safetensors` to the files that TransformerEncoder loads.

    - `graph.onnx`: the encoder layers.
    - `tokens.npy`, `scales.npy`: the quantized token embeddings, which are memory-mapped, and their scales.
    - `places.npy`: the position embeddings, with the embedding of token type 0 added.
    """
    config = json.loads((source_directory / "config.json").read_bytes())
    weights = load_file(source_directory / "model.safetensors")
    _save_token_embeddings(weights["embeddings.word_embeddings.weight"], output_directory)
    positions = weights["embeddings.position_embeddings.weight"][config["pad_token_id"] + 1 :]
    token_type = weights["embeddings.token_type_embeddings.weight"][0]
    np.save(output_directory / "places.npy", positions.astype(np.float32) + token_type.astype(np.float32))
    model = _GraphBuilder(weights, config).build_model()
    (output_directory / "graph.onnx").write_bytes(model.SerializeToString())


def _save_token_embeddings(embeddings: NDArray[Any], output_directory: Path) -> None:
    chunks = [
        _quantize_rows(rows.astype(np.float32), _MAX_QUANTIZED_EMBEDDING)
        for rows in np.array_split(embeddings, indices_or_sections=32)
    ]
    np.save(output_directory / "tokens.npy", np.concatenate([rows for rows, _ in chunks]))
    np.save(output_directory / "scales.npy", np.concatenate([scales for _, scales in chunks]))


def _quantize_rows(rows: FloatArray, max_magnitude: int) -> tuple[NDArray[np.int8], FloatArray]:
    """Return `rows` as integers of at most `max_magnitude`, and the scale that restores each row."""
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-9) / max_magnitude
    return np.round(rows / scales[:, None]).astype(np.int8), scales


class _GraphBuilder:
    """Builds the encoder's graph.

    The inputs are the padded input embeddings and the sequence lengths. The output is the first token's
    hidden state, which represents the whole text. Each `_add_` method returns the name of its output tensor,
    and `prefix` is the module's name in the published weights.
    """

    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self._nodes: list[NodeProto] = []
        self._initializers: list[TensorProto] = []

    def build_model(self) -> ModelProto:
        hidden = self._add_layer_norm("tokens", "embeddings.LayerNorm")
        last_index = self._config["num_hidden_layers"] - 1
        for index in range(last_index):
            hidden = self._add_encoder_layer(hidden, hidden, f"encoder.layer.{index}")
        # Only the first token's output is used, so the last layer computes only that.
        first_token = self._add_node("Gather", hidden, np.array([0]), axis=1)
        return self._make_model_proto(
            self._add_encoder_layer(first_token, hidden, f"encoder.layer.{last_index}")
        )

    def _make_model_proto(self, output_name: str) -> ModelProto:
        tokens_shape = ["texts", "length", self._config["hidden_size"]]
        graph = helper.make_graph(
            nodes=self._nodes,
            name="encoder",
            inputs=[
                helper.make_tensor_value_info("tokens", TensorProto.FLOAT, tokens_shape),
                helper.make_tensor_value_info("lengths", TensorProto.INT32, ["texts"]),
            ],
            outputs=[helper.make_tensor_value_info(output_name, TensorProto.FLOAT, shape=None)],
            initializer=self._initializers,
        )
        opsets = [helper.make_opsetid("", version=17), helper.make_opsetid(_CONTRIB_DOMAIN, version=1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _add_encoder_layer(self, hidden: str, context: str, prefix: str) -> str:
        """Add a layer in which the tokens of `hidden` attend to those of `context`."""
        query = self._add_dense(hidden, f"{prefix}.attention.self.query")
        key = self._add_dense(context, f"{prefix}.attention.self.key")
        value = self._add_dense(context, f"{prefix}.attention.self.value")
        inputs = (query, key, value, "", "lengths")  # The empty name omits the optional bias.
        attention = self._add_node(
            "MultiHeadAttention",
            *inputs,
            domain=_CONTRIB_DOMAIN,
            num_heads=self._config["num_attention_heads"],
        )
        hidden = self._add_node("Add", hidden, self._add_dense(attention, f"{prefix}.attention.output.dense"))
        norm_prefix = f"{prefix}.attention.output.LayerNorm"
        hidden = self._add_layer_norm(hidden, norm_prefix)
        intermediate = self._add_smoothed_dense(hidden, f"{prefix}.intermediate.dense", norm_prefix)
        activation = self._add_node("Gelu", intermediate, domain=_CONTRIB_DOMAIN)
        hidden = self._add_node("Add", hidden, self._add_dense(activation, f"{prefix}.output.dense"))
        return self._add_layer_norm(hidden, f"{prefix}.output.LayerNorm")

    def _add_smoothed_dense(self, input_name: str, prefix: str, norm_prefix: str) -> str:
        """Add a dense layer whose input comes from the layer norm `norm_prefix`.

        That norm amplifies a few channels, which would use up the input's 8-bit range. So each channel is
        divided by the square root of its magnitude, and its weights are multiplied by the same factor.
        """
        gain, bias = self._get_weight_and_bias(norm_prefix)
        channel_scales = np.sqrt(np.abs(gain) + np.abs(bias))
        return self._add_dense(self._add_node("Mul", input_name, 1 / channel_scales), prefix, channel_scales)

    def _add_dense(self, input_name: str, prefix: str, channel_scales: FloatArray | float = 1.0) -> str:
        weight, bias = self._get_weight_and_bias(prefix)
        quantized, scales = _quantize_rows(weight * channel_scales, _MAX_QUANTIZED_WEIGHT)
        inputs = (input_name, quantized.T, scales, "", bias)  # The empty name omits the optional zero point.
        return self._add_node("DynamicQuantizeMatMul", *inputs, domain=_CONTRIB_DOMAIN)

    def _add_layer_norm(self, input_name: str, prefix: str) -> str:
        gain, bias = self._get_weight_and_bias(prefix)
        return self._add_node(
            "LayerNormalization", input_name, gain, bias, epsilon=self._config["layer_norm_eps"]
        )

    def _add_node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node. Each of `inputs` is a tensor name, or an array that becomes an initializer."""
        input_names = [value if isinstance(value, str) else self._add_initializer(value) for value in inputs]
        output_name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, input_names, [output_name], **attributes))
        return output_name

    def _add_initializer(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._initializers)}"
        self._initializers.append(numpy_helper.from_array(array, name))
        return name

    def _get_weight_and_bias(self, prefix: str) -> tuple[FloatArray, FloatArray]:
        weight, bias = self._weights[f"{prefix}.weight"], self._weights[f"{prefix}.bias"]
        return weight.astype(np.float32), bias.astype(np.float32)
