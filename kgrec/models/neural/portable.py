"""A trained network in ONNX, which answers without torch: that takes seconds to import, and longer for each call."""

from __future__ import annotations

import warnings
from copy import deepcopy
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from kgrec.arrays.lazy import lazy

if TYPE_CHECKING:
    from torch import nn


@dataclass
class Portable:
    onnx: ndarray  # bytes

    @classmethod
    def of(cls, module: nn.Module, *examples: ndarray) -> Portable:
        """Traces `module` on these arguments. Later ones may have other shapes, as far as its layers allow."""
        import torch

        axes = {f"input{at}": {axis: f"size{at}_{axis}" for axis in range(e.ndim)} for at, e in enumerate(examples)}
        file = BytesIO()
        with torch.device("cpu"), warnings.catch_warnings(action="ignore"):
            # The tracing exporter: the newer one takes many times as long, and needs another package.
            arguments, on_cpu = tuple(map(torch.as_tensor, examples)), deepcopy(module).cpu().eval()
            torch.onnx.export(on_cpu, arguments, file, input_names=list(axes), dynamic_axes=axes, dynamo=False)  # type: ignore[arg-type]
        return cls(np.frombuffer(file.getvalue(), np.uint8))

    def __call__(self, *arguments: ndarray) -> list[ndarray]:
        session, used = self._session
        return session.run(None, {f"input{at}": arguments[at] for at in used})

    @lazy
    def _session(self) -> tuple[Any, list[int]]:
        """And the arguments that it takes: the export leaves out those of parts that are switched off."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side already
        options.log_severity_level = 3  # errors only
        session = onnxruntime.InferenceSession(self.onnx.tobytes(), options, providers=["CPUExecutionProvider"])
        return session, [int(argument.name.removeprefix("input")) for argument in session.get_inputs()]
