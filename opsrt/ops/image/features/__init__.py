"""Edge and corner detectors."""
