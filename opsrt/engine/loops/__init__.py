"""Lowers IR nodes to loop nests, and schedules those for the strides of real arrays."""
