"""Forks, interpreter exit and interrupted compilations neither crash nor hang."""

import os

import pytest

from tests.runtime.scripts import run_script

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@needs_fork
@pytest.mark.parametrize("engine_name", ["numpy", "compiled"])
def test_forked_child_runs_ops(engine_name):
    code = """
        is_derivative_correct()
        if not os.fork():
            os._exit(not (is_derivative_correct() and is_derivative_correct(gray.astype("uint16"))))
        print(os.wait()[1], is_derivative_correct())
    """
    assert run_script(code, OPSRT_ENGINE=engine_name, OPSRT_NUM_THREADS=3) == "0 True"


@needs_fork
def test_fork_during_a_lazy_import_in_another_thread():
    code = """
        import signal
        is_importing = threading.Event()
        def delay_first_import(event, arguments):
            if event == "exec" and "opsrt" in str(arguments[0]) and not is_importing.is_set():
                is_importing.set()
                time.sleep(0.3)
        sys.addaudithook(delay_first_import)
        thread = threading.Thread(target=is_derivative_correct)
        thread.start()
        assert is_importing.wait(60)
        if not os.fork():
            signal.alarm(60)
            os._exit(not is_derivative_correct())
        thread.join()
        print(os.wait()[1])
    """
    assert run_script(code) == "0"


@needs_fork
def test_fork_while_a_compiling_thread_uses_logging():
    code = """
        import logging, signal
        from opsrt.runtime.native_abi.process_hooks import compiler_lock
        is_compiling = threading.Event()
        def compile_and_log():
            with compiler_lock:
                is_compiling.set()
                time.sleep(0.2)
                logging.getLogger("compiler")
        threading.Thread(target=compile_and_log).start()
        is_compiling.wait()
        signal.alarm(60)
        if not os.fork():
            os._exit(0)
        print(os.wait()[1])
    """
    assert run_script(code) == "0"


def test_exception_from_a_compilation_can_be_garbage_collected(tmp_path):
    code = """
        import gc
        from unittest import mock
        import llvmlite.binding as llvm
        def compile_with_error(owner, method_name):
            with mock.patch.object(owner, method_name, side_effect=KeyboardInterrupt):
                try:
                    ops.derivative(gray[:9, :9])
                except KeyboardInterrupt as error:
                    error.cycle = error
                    print("interrupted", end=" ")
        compile_with_error(llvm.ModuleRef, "verify")
        compile_with_error(llvm.TargetMachine, "emit_object")
        compile_with_error(llvm.ExecutionEngine, "finalize_object")
        gc.collect()
        print(is_derivative_correct(gray[:9, :9]))
    """
    output = run_script(code, OPSRT_CACHE_DIR=tmp_path, OPSRT_ENGINE="compiled")
    assert output == "interrupted " * 3 + "True"


def test_daemon_thread_compiles_during_exit_handlers(tmp_path):
    setup = """
        import atexit
        @atexit.register
        def wait_for_first_result():
            is_exiting.set()
            print(has_result.wait(120))
    """
    code = """
        is_exiting, has_result = threading.Event(), threading.Event()
        def compile_loops():
            is_exiting.wait()
            for dtype in "uint8", "int8", "uint16", "int16", "float32", "float64":
                ops.derivative(gray.astype(dtype))
                has_result.set()
        threading.Thread(target=compile_loops, daemon=True).start()
    """
    environment = {"OPSRT_ENGINE": "compiled", "OPSRT_NUM_THREADS": 3}
    assert run_script(code, setup=setup, OPSRT_CACHE_DIR=tmp_path, **environment) == "True"
