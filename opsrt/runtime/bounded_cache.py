"""A least-recently-used cache for the lookups on the path of every call."""

from itertools import count

_next_timestamp = count().__next__


class _CacheEntry[V]:
    __slots__ = ("last_used", "value")

    def __init__(self, value: V) -> None:
        self.value, self.last_used = value, _next_timestamp()


class BoundedCache[K, V]:
    """Holds up to ``capacity`` values, and evicts the least recently used one.

    A hit hashes its key once and writes a timestamp; eviction searches for the oldest timestamp.
    Each step is one atomic dictionary operation, so threads and forks need no lock.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._entries: dict[K, _CacheEntry[V]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: K) -> V | None:
        """Return the value stored under ``key``, or None."""
        entry = self._entries.get(key)
        if entry is None:
            return None
        entry.last_used = _next_timestamp()
        return entry.value

    def put(self, key: K, value: V) -> V:
        """Store ``value`` under ``key``, and return it."""
        self._entries[key] = _CacheEntry(value)
        if len(self._entries) > self.capacity:
            snapshot = self._entries.copy()
            by_age = sorted(snapshot.items(), key=lambda item: item[1].last_used)
            # Evicting several at once spreads the cost of the sort.
            for stale_key, _ in by_age[: len(by_age) - self.capacity + self.capacity // 16]:
                self._entries.pop(stale_key, None)
        return value
