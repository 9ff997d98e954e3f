"""Run a BERT-shaped network on the processor, as an 8-bit ONNX graph built from its safetensors file.

Each token is quantised by its own scale, and nothing is padded, so a sequence's result does not depend
on the rest of its batch. Nothing here imports torch.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_MODEL_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
_DISTILBERT_TO_BERT = {
    "transformer.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
}
_FUSED = ("BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention")


def supports(folder: Path, config: dict[str, Any]) -> bool:
    """Whether the model has the shape that this module builds."""
    return (
        config.get("model_type") in _MODEL_TYPES
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and "auto_map" not in config
        and (folder / "model.safetensors").is_file()
    )


class Int8Network:
    """Token ids (batch, length) in; token vectors, or with `classify` their label scores, out."""

    batch_tokens = 256  # a batch's activations stay in the processor's cache

    def __init__(self, folder: Path, config: dict[str, Any], classify: bool) -> None:
        weights = {
            _bert_name(name): array.astype(np.float32, copy=False)
            for name, array in load_file(folder / "model.safetensors").items()
        }
        self._words = weights["embeddings.word_embeddings.weight"]
        first = 0 if config["model_type"] in ("bert", "distilbert") else config["pad_token_id"] + 1
        self._positions = weights["embeddings.position_embeddings.weight"][first:]
        if config["model_type"] != "distilbert":
            self._positions = self._positions + weights["embeddings.token_type_embeddings.weight"][0]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # whole batches side by side scale better
        options.log_severity_level = 3
        options.enable_mem_pattern = False
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        graph = _Graph(weights, config).serialise(classify)
        del weights
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        embedded = self._words[ids] + self._positions[: ids.shape[1]]
        return self._session.run(None, {"embedded": embedded})[0]


def _bert_name(name: str) -> str:
    for theirs, ours in _DISTILBERT_TO_BERT.items():
        name = name.replace(theirs, ours)
    return re.sub(r"^(distilbert|bert|roberta)\.", "", name)


def _quantise(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A linear layer's matrix as (inputs, outputs) integers, and each output's scale."""
    # Without VNNI, x86 adds each two neighbouring products in 16 bits: so their weights' sum must fit too.
    pairs = weight[:, ::2] + weight[:, 1::2]
    scale = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1)) / 127 + 1e-12
    return np.rint(weight / scale[:, None]).astype(np.int8).T, scale


class _Graph:
    """Writes the graph. A string is the name of a value in it."""

    def __init__(self, weights: dict[str, np.ndarray], config: dict[str, Any]) -> None:
        self._weights = weights
        distilled = config["model_type"] == "distilbert"
        self._layers = config["n_layers" if distilled else "num_hidden_layers"]
        self._heads = config["n_heads" if distilled else "num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialise(self, classify: bool) -> bytes:
        x = self._normalise(self._op("Flatten", "embedded", axis=2), "embeddings")  # a row for each token
        shape = self._op("Shape", "embedded")
        for layer in range(self._layers):
            x = self._layer(x, shape, f"encoder.layer.{layer}.")
        x = self._op("Reshape", x, shape)
        if classify:
            weight, bias = self._pair("classifier")
            x = self._op("Add", self._op("MatMul", x, weight.T), bias)
        inputs, outputs = ([helper.make_tensor_value_info(n, TensorProto.FLOAT, None)] for n in ("embedded", x))
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def _layer(self, x: str, shape: str, layer: str) -> str:
        linears = [f"{layer}attention.self.{part}" for part in ("query", "key", "value")]
        biases = np.concatenate([self._pair(linear)[1] for linear in linears])
        parts = [self._op("Reshape", product, shape) for product in self._products(x, linears)]
        mixed = self._op("MultiHeadAttention", *parts, biases, num_heads=self._heads)
        x = self._output(self._op("Flatten", mixed, axis=2), x, layer + "attention.output")
        (wide,) = self._products(x, [layer + "intermediate.dense"])
        wide = self._op("BiasGelu", wide, self._pair(layer + "intermediate.dense")[1])
        return self._output(wide, x, layer + "output", after_gelu=True)

    def _output(self, x: str, residual: str, block: str, after_gelu: bool = False) -> str:
        (product,) = self._products(x, [block + ".dense"], after_gelu)
        # The fused SkipLayerNormalization is several times slower than these three steps.
        total = self._op("Add", self._op("Add", product, self._pair(block + ".dense")[1]), residual)
        return self._normalise(total, block)

    def _normalise(self, x: str, block: str) -> str:
        return self._op("LayerNormalization", x, *self._pair(block + ".LayerNorm"), epsilon=self._epsilon)

    def _products(self, x: str, linears: list[str], after_gelu: bool = False) -> list[str]:
        """`x` times each linear layer's matrix, with no bias."""
        # GELU never goes below -0.17, so nearly all of the 256 levels can go to positive values.
        zero, least = (16, 0.17 / 16) if after_gelu else (128, 1e-12)
        peak = self._op("ReduceMax", x if after_gelu else self._op("Abs", x), np.array([1]), keepdims=0)
        step = self._op("Max", self._op("Div", peak, np.array(255 - zero, "f")), np.array(least, "f"))
        zeros = self._op("Expand", np.array(zero, np.uint8), self._op("Shape", step))
        quantised = self._op("QuantizeLinear", x, step, zeros, axis=0)
        column = self._op("Unsqueeze", step, np.array([1]))
        products = []
        for linear in linears:
            matrix, scale = _quantise(self._pair(linear)[0])
            product = self._op(
                "MatMulIntegerToFloat", quantised, matrix, np.array(1, "f"), scale, np.array(zero, np.uint8)
            )
            products.append(self._op("Mul", product, column))
        return products

    def _pair(self, module: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[module + ".weight"], self._weights[module + ".bias"]

    def _op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        output = f"{kind}{len(self._nodes)}"
        domain = "com.microsoft" if kind in _FUSED else ""
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output
