# The peers, which the parity tests and benchmarks need, have no build for a later Python yet.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
RUN := $(VENV)/bin/python
INSTALL := $(RUN) -m pip install --quiet

.PHONY: demo test test-deep test-platforms parity bench lint docs stubs packages

demo: $(VENV)/demo  ## IMAGE=photo.jpg uses your own picture
	$(RUN) tools/demo.py "$${IMAGE:-$(VENV)/photos/skimage/data/astronaut.png}"

test: $(VENV)/test
	$(RUN) -m pytest -n auto --dist worksteal --ignore tests/parity

test-deep: $(VENV)/test  ## thirty times as many calls for the contracts
	$(RUN) -m pytest -n auto --dist worksteal --deep tests/ops/test_registry.py

test-platforms: $(VENV)/pip  ## free-threaded and aarch64; TESTS="..." and PLATFORMS="..." select
	$(RUN) -m tools.platforms --directory $(VENV)/platforms $(PLATFORMS:%=--platform %) $(TESTS)

parity: $(VENV)/peers  ## against TensorFlow, OpenCV, PyTorch and ONNX's node tests
	$(RUN) -m pytest -n auto --dist loadfile tests/parity

bench: $(VENV)/peers  ## TABLES="image fused_chains" runs only those modules or packages of benchmarks/
	$(RUN) -m benchmarks --write $(TABLES)

lint: $(VENV)/peers $(VENV)/tools
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	$(VENV)/bin/lint-imports

docs: $(VENV)/tools
	$(RUN) -m mkdocs build --strict

stubs: $(VENV)/tools  ## after adding or changing a built-in op
	$(RUN) -m tools.stubs
	$(RUN) -m ruff format opsrt/ops/__init__.pyi

packages: $(VENV)/tools  ## KINDS="wheel sdist git" are each installed in a new environment
	$(RUN) tools/packages.py $(KINDS)

$(VENV)/pip:
	$(PYTHON) -m venv $(VENV)
	touch $@

# Only scikit-image's photograph is needed, so its wheel is unpacked aside, whatever our Python.
$(VENV)/demo: pyproject.toml $(VENV)/pip
	$(INSTALL) --editable ".[images]"
	$(INSTALL) --no-deps --no-compile --upgrade --target $(VENV)/photos \
		--python-version $$(cat .python-version) scikit-image
	touch $@

$(VENV)/test: pyproject.toml $(VENV)/pip
	$(INSTALL) --editable ".[all]" --group test
	touch $@

$(VENV)/peers $(VENV)/tools: $(VENV)/test
	$(INSTALL) --no-compile --group $(@F)
	touch $@
