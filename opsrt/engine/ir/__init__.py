"""The intermediate representation: nodes, symbolic sizes, affine indices and dtypes."""
