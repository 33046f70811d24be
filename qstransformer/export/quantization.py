"""Static int8 for the per-token matrix products. Fixed scales keep a score independent of its batch."""

from collections.abc import Iterable

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

WEIGHT_LIMIT = 63  # 7 bits: with 8, x86 processors without VNNI overflow their 16-bit sums
RANGE_QUANTILE = 0.99  # of the pairs' extreme activations


def quantize(model: onnx.ModelProto, feeds: Iterable[dict[str, np.ndarray]]) -> onnx.ModelProto:
    """Replace each product, and the bias after it, with one fused ONNX Runtime operator.

    ONNX Runtime's own `quantize_static` leaves the bias as a separate pass over the output.
    """
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    per_token = {value.name for value in graph.value_info if _has_length_axis(value)}
    products = [n for n in graph.node if n.op_type == "MatMul" and n.input[1] in constants and n.output[0] in per_token]
    ranges = _ranges(model, list(dict.fromkeys(node.input[0] for node in products)), feeds)
    biases = {n.input[0]: n for n in graph.node if n.op_type == "Add" and n.input[1] in constants}

    def constant(name: str, value: np.ndarray) -> str:
        graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    nodes, absorbed = [], []
    for node in graph.node:
        if node not in products:
            nodes += [] if node in absorbed else [node]
            continue
        source, weight = node.input
        if source in ranges:
            low, high = ranges.pop(source)
            scale = max(high - low, 1e-6) / 255
            constant(f"{source}.scale", np.array(scale, np.float32))
            constant(f"{source}.zero", np.array(round(-low / scale), np.uint8))
            inputs = [source, f"{source}.scale", f"{source}.zero"]
            nodes.append(helper.make_node("QuantizeLinear", inputs, [f"{source}.int8"]))
        scales = np.maximum(np.abs(constants[weight]).max(0), 1e-8) / WEIGHT_LIMIT
        inputs = [
            f"{source}.int8",
            constant(f"{node.name}.int8", np.round(constants[weight] / scales).astype(np.int8)),
            f"{source}.scale",
            constant(f"{node.name}.scale", scales.astype(np.float32)),
            f"{source}.zero",
        ]
        last = biases.get(node.output[0], node)
        if last is not node:
            inputs += ["", last.input[1]]
            absorbed.append(last)
        nodes.append(helper.make_node("MatMulIntegerToFloat", inputs, last.output, domain="com.microsoft"))

    used = {name for node in nodes for name in node.input}
    tensors = [tensor for tensor in graph.initializer if tensor.name in used]
    shapes = [value for value in graph.value_info if value.name in used]
    return helper.make_model(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors, value_info=shapes),
        opset_imports=[*model.opset_import, helper.make_opsetid("com.microsoft", 1)],
        ir_version=model.ir_version,
    )


def _has_length_axis(value: onnx.ValueInfoProto) -> bool:
    return any(axis.dim_param == "length" for axis in value.type.tensor_type.shape.dim)


def _ranges(
    model: onnx.ModelProto, names: list[str], feeds: Iterable[dict[str, np.ndarray]]
) -> dict[str, tuple[float, float]]:
    probe = onnx.ModelProto.FromString(model.SerializeToString())
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    reaches = [[(-values.min(), values.max()) for values in session.run(names, feed)] for feed in feeds]
    limits = np.quantile(reaches, RANGE_QUANTILE, axis=0).clip(min=0).tolist()
    return {name: (-below, above) for name, (below, above) in zip(names, limits, strict=True)}
