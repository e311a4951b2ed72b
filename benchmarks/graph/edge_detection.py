"""An edge detector (blur, Sobel, magnitude, threshold) in opsrt and in OpenCV."""

import cv2

import opsrt
from opsrt import ops

THRESHOLD = 60


@opsrt.fuse
def detect_edges(gray):
    gradients = ops.sobel(ops.gaussian5x5(gray, rounding="nearest"))
    return ops.threshold(ops.magnitude(*gradients, norm="l1"), THRESHOLD)


def detect_edges_in_opencv(gray):
    blurred = cv2.GaussianBlur(gray, (5, 5), 0, borderType=cv2.BORDER_REPLICATE)
    gx, gy = cv2.spatialGradient(blurred, borderType=cv2.BORDER_REPLICATE)
    magnitude = cv2.add(cv2.convertScaleAbs(gx), cv2.convertScaleAbs(gy))
    return cv2.threshold(magnitude, THRESHOLD, 255, cv2.THRESH_BINARY)[1]
