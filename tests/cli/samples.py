import numpy as np

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
