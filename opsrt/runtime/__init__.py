"""Services below the engine: the LLVM JIT, disk cache, thread and buffer pools, and settings."""
