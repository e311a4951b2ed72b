"""Prints the peak memory of each kernel's gradient, in opsrt and in PyTorch's autograd.

Run it on Linux: python -m benchmarks.kernels.gradient_memory [KERNEL...]
"""

import multiprocessing
import os
import re
import sys
from functools import partial
from pathlib import Path

import torch

import opsrt
from benchmarks import report
from benchmarks.kernels.corpus import KERNELS
from benchmarks.kernels.losses import list_differentiable_names, list_float_indices, make_loss
from benchmarks.kernels.torch_formulations import get_formulation


def compute_opsrt_gradient(name, inputs):
    with opsrt.config(engine="compiled"):
        return opsrt.grad(make_loss(KERNELS[name].function), list_float_indices(inputs))(*inputs)


def compute_torch_gradient(name, inputs):
    tensors = [torch.from_numpy(array) for array in inputs]
    leaves = [tensors[index].requires_grad_() for index in list_float_indices(inputs)]
    return torch.autograd.grad(make_loss(get_formulation(name))(*tensors), leaves)


def read_peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure_megabytes(compute_gradient, name):
    """Return the peak resident memory that one call adds to this process and to its inputs."""
    compute_gradient(name, KERNELS[name].build_inputs(small=True))  # loads the library's code
    inputs = KERNELS[name].build_inputs()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the current size
    baseline = read_peak_megabytes()
    compute_gradient(name, inputs)
    return read_peak_megabytes() - baseline


def main():
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "65536"  # freed arrays then leave the resident set
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "benchmarks.kernels.corpus"])
    print("| Kernel | opsrt, MB | PyTorch, MB |\n|---|--:|--:|")
    # Each measurement gets a new process, so that it reuses no pooled buffer.
    with context.Pool(1, maxtasksperchild=1) as pool:
        for name in sys.argv[1:] or list_differentiable_names():
            functions = [compute_opsrt_gradient, compute_torch_gradient]
            peaks = pool.map(partial(measure_megabytes, name=name), functions, chunksize=1)
            print(report.format_cells(name, *(f"{peak:.1f}" for peak in peaks)), flush=True)


if __name__ == "__main__":
    main()
