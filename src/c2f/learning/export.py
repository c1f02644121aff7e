"""Turns a trained network into ONNX."""

import logging
import warnings

import onnx_ir.passes.common
import torch

from c2f.learning.lessons import Lesson


def to_onnx(lesson: Lesson) -> bytes:
    """The lesson's network, for one image at a time."""
    image = torch.zeros((1, *lesson.image_shape), dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            lesson.cpu().eval(),
            (image,),
            input_names=["image"],
            output_names=lesson.outputs,
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    onnx_ir.passes.common.ClearMetadataAndDocStringPass()(program.model)  # Its stack traces hold this machine's paths.
    return program.model_proto.SerializeToString()
