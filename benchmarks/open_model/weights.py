"""Converts SmolLM2's published safetensors to a GGUF file for llama.cpp."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def prepare_weights(directory: Path) -> Path:
    """Return the path of the GGUF file in `directory`, downloading and converting the model if needed."""
    target = directory / "smollm2-1.7b-instruct-q8_0.gguf"
    if not target.exists():
        required_files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
        partial_path = target.with_suffix(".part")
        _convert_to_gguf(
            Path(snapshot_download(REPOSITORY, allow_patterns=required_files, token=False)), partial_path
        )
        partial_path.rename(target)
    return target


def _convert_to_gguf(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    writer = gguf.GGUFWriter(target, "llama")
    _add_dimensions(writer, config)
    _add_tokenizer(writer, source, config)
    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source_name, tensor in _iter_tensors(source / "model.safetensors"):
        name = name_map.get_name(source_name, try_suffixes=(".weight",))
        if ".attn_q." in name or ".attn_k." in name:
            tensor = _interleave_rotary_pairs(tensor, config["num_attention_heads"])
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quantize(tensor, _QUANTIZATION), raw_dtype=_QUANTIZATION)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_dimensions(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special_tokens else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads((source / "tokenizer_config.json").read_text())["chat_template"])


def _iter_tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and float32 values of each bfloat16 tensor in a safetensors file.

    NumPy has no bfloat16 type, so each value is shifted into the upper half of a float32.
    """
    content = np.memmap(path, mode="r")
    data_offset = 8 + int.from_bytes(content[:8].tobytes(), "little")
    for name, entry in json.loads(content[8:data_offset].tobytes()).items():
        if name != "__metadata__":
            start, end = entry["data_offsets"]
            upper_bits = np.asarray(content[data_offset + start : data_offset + end]).view(np.uint16)
            yield name, (upper_bits.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def _interleave_rotary_pairs(tensor: np.ndarray, head_count: int) -> np.ndarray:
    """Reorder each head's rows so that rotary embedding pairs are adjacent, as llama.cpp expects."""
    return tensor.reshape(head_count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
