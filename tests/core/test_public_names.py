from types import ModuleType

import opsrt


def test_all_lists_every_public_name():
    imported = {
        name
        for name, value in vars(opsrt).items()
        if not name.startswith("_") and not isinstance(value, ModuleType)
    }
    from_standard_library = {"Any", "Callable", "TYPE_CHECKING", "attrgetter"}
    expected = imported - from_standard_library | {"ops", *opsrt._MODULE_BY_LAZY_NAME}
    assert set(opsrt.__all__) == expected
    assert all(hasattr(opsrt, name) for name in expected)
