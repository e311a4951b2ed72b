"""Finds the benchmark tables: the modules in subpackages that define `TITLE` and `build_rows`."""

import importlib
import pkgutil

import benchmarks


def list_module_names():
    """Return names such as "ops.image.filters", without importing those modules."""
    modules = pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")
    names = [module.name.removeprefix("benchmarks.") for module in modules if not module.ispkg]
    return [name for name in names if "." in name]


def is_selected(module_name, selector):
    """Return whether `selector`, such as "filters" or "ops.image", is part of `module_name`."""
    return f".{selector}." in f".{module_name}."


def import_tables(selectors=()):
    """Yield (name, module) for the tables that match any of `selectors`, or for all tables."""
    for name in list_module_names():
        if not selectors or any(is_selected(name, selector) for selector in selectors):
            module = importlib.import_module(f"benchmarks.{name}")
            if hasattr(module, "build_rows"):
                yield name, module
