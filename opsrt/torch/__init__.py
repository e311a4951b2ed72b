"""Ops, fused functions and graphs as PyTorch custom ops on CPU tensors."""

from opsrt.torch.registration import register

__all__ = ["register"]
