import ast

from tools import stubs


def test_type_stub_is_current():
    stubs.import_op_modules()
    committed = ast.parse(stubs.STUB_PATH.read_text(encoding="utf-8"))
    assert ast.dump(committed) == ast.dump(ast.parse(stubs.format_stub())), "run: make stubs"


def test_op_index_is_current():
    stubs.import_op_modules()
    assert stubs.INDEX_PATH.read_text(encoding="utf-8") == stubs.format_index(), "run: make stubs"
