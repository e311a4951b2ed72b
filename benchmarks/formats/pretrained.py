"""Pretrained networks from Hugging Face as ONNX models, for the parity tests and the benchmarks."""

import io
import warnings

import numpy as np
from huggingface_hub import hf_hub_download


def export_resnet18():
    """Return timm's ResNet-18 as the bytes of an ONNX model with an unknown batch size."""
    import safetensors.torch
    import torch
    import torchvision

    network = torchvision.models.resnet18().eval()  # timm's has the same layers and names
    path = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    network.load_state_dict(safetensors.torch.load_file(path))
    output = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network,
            (torch.zeros(1, 3, 224, 224),),
            output,
            input_names=["image"],
            dynamic_axes={"image": {0: "batch"}},
            dynamo=False,
        )
    return output.getvalue()


def download_minilm():
    """Return the path of the ONNX model of all-MiniLM-L6-v2."""
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def make_minilm_inputs(batch_size, length):
    """Return random tokens by input name. Each sequence is one token shorter than the last."""
    tokens = np.random.default_rng(length).integers(1000, 30000, (batch_size, length))
    mask = np.arange(length) < length - np.arange(batch_size)[:, None]
    return {
        "input_ids": tokens * mask,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": np.zeros_like(tokens),
    }
