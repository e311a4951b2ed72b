"""Generates the thread pool's worker loop and dispatch function, which run without the GIL.

Waking a Python thread and passing the GIL back costs as much as filtering a VGA image, so workers
stay in native code. Each has a slot with a state word and a lock to sleep on. The caller posts its
job to idle slots and starts on it at once. Each thread claims chunks from its own partition of the
range, which its cache may still hold from the previous call, and then steals from the others.
"""

from enum import IntEnum

from opsrt.runtime.function_builder import WORD_BYTES, FunctionBuilder, Int
from opsrt.runtime.native_abi.float_environment import FLOAT_ENVIRONMENT_WORDS
from opsrt.runtime.settings import MAX_THREADS

ABSENT, SLEEPING, SPINNING, BUSY = range(4)  # any other slot state is the address of a posted job
SLOT_WORDS = 16  # slots, and the cursors of partitions, do not share cache lines
_SLOT_BYTES = SLOT_WORDS * WORD_BYTES
_MAX_SPINS = 600  # yields before a worker sleeps: under a millisecond, to bridge consecutive calls


class SlotField(IntEnum):
    """Word indices in a worker's slot. All but ``STATE`` hold addresses."""

    STATE = 0
    LOCK = 1
    ACQUIRE_LOCK = 2
    RELEASE_LOCK = 3
    YIELD_THREAD = 4
    SLEEP_HINT = 5


class _JobField(IntEnum):
    """Word indices in a job's header, which one cursor for each partition follows."""

    ENTRY_POINT = 0
    ARRAYS = 1
    ITERATION_COUNT = 2
    CHUNK_SIZE = 3
    PARTITION_COUNT = 4
    NEXT_WORKER_INDEX = 5
    FINISHED_COUNT = 6
    FLOAT_ENVIRONMENT = SLOT_WORDS - FLOAT_ENVIRONMENT_WORDS


def _emit_compare_exchange(address: Int, expected: Int | int, desired: Int | int) -> str:
    """Atomically replace ``expected`` at ``address``. Return the ``i1`` that reports success."""
    builder = address.function
    result = builder.emit_value(
        f"cmpxchg ptr {address.to_pointer()}, i64 {expected}, i64 {desired} seq_cst seq_cst"
    )
    return builder.emit_value(f"extractvalue {{i64, i1}} {result}, 1")


def _emit_fetch_add(address: Int, increment: Int | int) -> Int:
    instruction = f"atomicrmw add ptr {address.to_pointer()}, i64 {increment} seq_cst"
    return address.function.emit_integer(instruction)


def _emit_atomic_load(address: Int) -> Int:
    instruction = f"load atomic i64, ptr {address.to_pointer()} seq_cst, align 8"
    return address.function.emit_integer(instruction)


def _emit_field_address(job: Int, field: _JobField) -> Int:
    return job + field * WORD_BYTES


def _emit_cursor_address(job: Int, partition: Int) -> Int:
    """Return the address of the index of the first unclaimed iteration of ``partition``."""
    return job + (partition + 1) * _SLOT_BYTES


def _emit_float_environment_call(job: Int, function_name: str) -> None:
    """Call ``fegetenv`` or ``fesetenv`` on the job, so that workers round like the caller."""
    environment = _emit_field_address(job, _JobField.FLOAT_ENVIRONMENT)
    job.function.emit_call("i32", function_name, ("ptr", environment.to_pointer()))


def _emit_chunk_loop(job: Int, worker_index: Int | int) -> None:
    """Claim and run chunks of ``job`` until none is left, from partition ``worker_index`` on."""
    builder = job.function
    entry_point, arrays, iteration_count, chunk_size, partition_count = map(job.load, range(5))
    with builder.emit_for_range(0, partition_count) as offset:
        partition = (offset + worker_index) % partition_count
        partition_stop = iteration_count * (partition + 1) // partition_count
        with builder.emit_loop() as break_if:
            start = _emit_fetch_add(_emit_cursor_address(job, partition), chunk_size)
            break_if(start >= partition_stop)
            stop = (start + chunk_size).emit_min(partition_stop)
            builder.emit_indirect_call(entry_point, arrays, start, stop, worker_index)


def build_worker_ir() -> str:
    """Return the IR of a worker's infinite loop, whose parameter is the address of its slot."""
    builder = FunctionBuilder("entry", "slot")
    (slot,) = builder.parameters
    spin_count = builder.create_variable(0)
    _emit_compare_exchange(slot, ABSENT, SPINNING)
    with builder.emit_loop():
        job = _emit_atomic_load(slot)
        with builder.emit_if(job > BUSY), builder.emit_if(_emit_compare_exchange(slot, job, BUSY)):
            _emit_float_environment_call(job, "fesetenv")
            worker_index = _emit_fetch_add(_emit_field_address(job, _JobField.NEXT_WORKER_INDEX), 1)
            _emit_chunk_loop(job, worker_index)
            _emit_compare_exchange(slot, BUSY, SPINNING)
            _emit_fetch_add(_emit_field_address(job, _JobField.FINISHED_COUNT), 1)
            spin_count.set(0)
        spin_count.set(spin_count.get() + 1)
        sleep_hint = _emit_atomic_load(slot.load(SlotField.SLEEP_HINT))
        spin_limit = builder.emit_select(sleep_hint.equals(0), _MAX_SPINS, 0)
        with (
            builder.emit_if(spin_count.get() > spin_limit),
            builder.emit_if(_emit_compare_exchange(slot, SPINNING, SLEEPING)),
        ):
            lock = slot.load(SlotField.LOCK)
            builder.emit_indirect_call(slot.load(SlotField.ACQUIRE_LOCK), lock, 1)
            spin_count.set(0)
        builder.emit_indirect_call(slot.load(SlotField.YIELD_THREAD))
    return builder.build_ir()


def _emit_job(
    entry_point: Int, arrays: Int, iteration_count: Int, chunk_size: Int, partition_count: Int
) -> Int:
    """Initialise a job on the stack, and return its address."""
    builder = entry_point.function
    storage = builder.allocate_stack((MAX_THREADS + 1) * SLOT_WORDS)
    job = builder.emit_integer(f"ptrtoint ptr {storage} to i64")
    initial_values: dict[_JobField, Int | int] = {
        _JobField.ENTRY_POINT: entry_point,
        _JobField.ARRAYS: arrays,
        _JobField.ITERATION_COUNT: iteration_count,
        _JobField.CHUNK_SIZE: chunk_size,
        _JobField.PARTITION_COUNT: partition_count,
        _JobField.NEXT_WORKER_INDEX: 1,  # the caller has index 0
        _JobField.FINISHED_COUNT: 0,
    }
    for field, value in initial_values.items():
        _emit_field_address(job, field).store(value)
    _emit_float_environment_call(job, "fegetenv")
    with builder.emit_for_range(0, partition_count) as partition:
        _emit_cursor_address(job, partition).store(iteration_count * partition // partition_count)
    return job


def build_dispatch_ir() -> str:
    """Return the IR of the caller's function, which posts a job, works on it and waits for it."""
    builder = FunctionBuilder(
        "entry", "slots", "entry_point", "arrays", "iteration_count", "chunk_size", "worker_count"
    )
    slots, entry_point, arrays, iteration_count, chunk_size, worker_count = builder.parameters
    job = _emit_job(entry_point, arrays, iteration_count, chunk_size, worker_count + 1)
    posted_count = builder.create_variable(0)
    with builder.emit_for_range(0, worker_count) as slot_index:
        slot = slots + slot_index * _SLOT_BYTES
        state = _emit_atomic_load(slot)
        with (
            builder.emit_if(builder.emit_and(state >= SLEEPING, state <= SPINNING)),
            builder.emit_if(_emit_compare_exchange(slot, state, job)),
        ):
            posted_count.set(posted_count.get() + 1)
            with builder.emit_if(state.equals(SLEEPING)):
                lock = slot.load(SlotField.LOCK)
                builder.emit_indirect_call(slot.load(SlotField.RELEASE_LOCK), lock)
    _emit_chunk_loop(job, 0)
    # Withdraw the job from workers that have not claimed it yet, and wait for the others.
    with builder.emit_for_range(0, worker_count) as slot_index:
        slot = slots + slot_index * _SLOT_BYTES
        with builder.emit_if(_emit_compare_exchange(slot, job, SPINNING)):
            posted_count.set(posted_count.get() - 1)
    with builder.emit_loop() as break_if:
        finished_count = _emit_atomic_load(_emit_field_address(job, _JobField.FINISHED_COUNT))
        break_if(finished_count.equals(posted_count.get()))
        builder.emit_indirect_call(slots.load(SlotField.YIELD_THREAD))
    return builder.build_ir()
