"""Property tests that are generated from an op's declaration."""

from opsrt.errors import import_optional

import_optional("hypothesis", "testing")

from opsrt.testing.contracts import CONTRACTS
from opsrt.testing.draw import Draw
from opsrt.testing.examples import Example, laid_out
from opsrt.testing.reports import ContractError
from opsrt.testing.runner import check, verify
from opsrt.testing.strategies import calls

__all__ = ["CONTRACTS", "ContractError", "Draw", "Example", "calls", "check", "laid_out", "verify"]
