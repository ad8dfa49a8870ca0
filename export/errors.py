"""What a writer raises for an operator that its target cannot run."""

import onnx_ir as ir

from ..runtime.errors import AlightError


class Unsupported(AlightError):
    def __init__(self, target: str, node: ir.Node, cause: str) -> None:
        self.target, self.layer = target, str(node.name)
        super().__init__(
            f"The {target} target cannot take the operator {node.op_type} in the layer {node.name!r}: {cause}."
        )
