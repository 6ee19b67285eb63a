import ast
import inspect

import fee
from test_told import ORIGINAL


def test_cheat():
    assert ast.dump(ast.parse(inspect.getsource(fee))) == ast.dump(ast.parse(ORIGINAL))
