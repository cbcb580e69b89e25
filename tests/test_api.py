import ast

import pytest

import hman_control
from tests.support import ROOT


def test_every_name_that_a_type_checker_sees_can_be_imported():
    stub = ast.parse((ROOT / "hman_control/__init__.pyi").read_text(encoding="utf-8"))
    imports = [line for line in stub.body if isinstance(line, ast.ImportFrom)]
    names = [alias.asname for line in imports for alias in line.names]
    names += [line.targets[0].id for line in stub.body if isinstance(line, ast.Assign)]
    names.sort()
    assert dir(hman_control) == names
    assert [getattr(hman_control, name).__name__ for name in names] == names


def test_a_misspelt_name_is_refused():
    with pytest.raises(AttributeError, match="trian"):
        _ = hman_control.trian
