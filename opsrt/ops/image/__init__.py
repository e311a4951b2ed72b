"""Image and vision ops."""
