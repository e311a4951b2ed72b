"""Emits LLVM IR for scheduled loop nests."""
