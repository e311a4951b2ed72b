"""Filters a Zarr image that is larger than the workers' memory: python -m benchmarks.out_of_core"""

import resource
import tempfile
import time

import cv2
import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster

from benchmarks import report
from benchmarks.graph.edge_detection import detect_edges, detect_edges_in_opencv
from benchmarks.harness import load_photograph

IMAGE_SIDE, CHUNK_SIDE = 45056, 2048
WORKER_MEMORY_BYTES = 500 * 10**6


def get_peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000


def create_zarr_image(path):
    shape, chunks = (IMAGE_SIDE, IMAGE_SIDE), (CHUNK_SIDE, CHUNK_SIDE)
    return zarr.create_array(path, shape=shape, chunks=chunks, dtype="uint8", compressors=None)


def measure_store(lazy_image, target):
    """Compute `lazy_image` into `target` on two workers. Return the seconds and the peak MB."""
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": WORKER_MEMORY_BYTES}
    with LocalCluster(**options, host="127.0.0.1", dashboard_address=None) as cluster:
        with Client(cluster) as client:
            start = time.perf_counter()
            da.store(lazy_image, target, lock=False)
            seconds = time.perf_counter() - start
            return seconds, max(client.run(get_peak_megabytes).values())


def filter_chunk_in_opencv(chunk):
    cv2.setNumThreads(1)  # the two workers already occupy both cores
    return detect_edges_in_opencv(chunk)


def main():
    print(f"{IMAGE_SIDE**2 / 1e9:.1f} GB through two workers of {WORKER_MEMORY_BYTES / 1e6:.0f} MB")
    lines, outputs = ["| | Seconds | Peak memory of a worker, MB |", "|---|--:|--:|"], []
    with tempfile.TemporaryDirectory() as directory:
        source = create_zarr_image(f"{directory}/input")
        tile = load_photograph((CHUNK_SIDE, CHUNK_SIDE))
        for y, x in np.ndindex(source.cdata_shape):
            source.blocks[y, x] = np.roll(tile, (y, x), (0, 1))
        image = da.from_zarr(source)
        contenders = {
            "opsrt": detect_edges(image),
            "OpenCV under `map_overlap`": image.map_overlap(
                filter_chunk_in_opencv, depth=3, boundary="none", meta=np.empty((0, 0), np.uint8)
            ),
        }
        for index, (name, lazy_image) in enumerate(contenders.items()):
            outputs.append(create_zarr_image(f"{directory}/output{index}"))
            seconds, peak_megabytes = measure_store(lazy_image, outputs[-1])
            lines.append(report.format_cells(name, f"{seconds:.1f}", peak_megabytes))
            print(lines[-1], flush=True)
        actual, expected = map(da.from_zarr, outputs)
        assert (actual == expected).all().compute(), "opsrt and OpenCV give different images"
    report.replace_section(report.TABLES_PAGE, "out_of_core", "\n".join(lines))


if __name__ == "__main__":
    main()
