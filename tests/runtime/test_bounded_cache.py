import random
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

from opsrt.runtime.bounded_cache import BoundedCache


def test_eviction_matches_an_ordered_dictionary():
    cache, expected, generator = BoundedCache(5), OrderedDict(), random.Random(0)
    for value in range(2000):
        key = generator.randrange(9)
        if generator.random() < 0.5:
            assert cache.get(key) == expected.get(key)
        else:
            expected[key] = cache.put(key, value)
        if key in expected:
            expected.move_to_end(key)
        if len(expected) > 5:
            expected.popitem(last=False)
        assert len(cache) == len(expected)


def test_concurrent_use_keeps_values_and_capacity():
    cache = BoundedCache(8)

    def look_up_keys(seed):
        keys = random.Random(seed).choices(range(1, 30), k=2000)
        return all((cache.get(key) or cache.put(key, -key)) == -key for key in keys)

    with ThreadPoolExecutor(4) as executor:
        assert all(executor.map(look_up_keys, range(4)))
    assert len(cache) <= 8
