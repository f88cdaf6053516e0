from importlib import import_module

import pytest

from treerules import TreeRulesError
from treerules.support.libraries import naming_missing_libraries, require


def test_a_missing_library_is_named_with_what_to_install():
    with pytest.raises(TreeRulesError, match=r"needs absent, .* pip install treerules$"), naming_missing_libraries():
        import_module("absent.part")
    with pytest.raises(ImportError, match="needs absent,"):
        require("json", "absent")


@pytest.mark.parametrize("module", ["treerules.absent", "numpy.absent"])
def test_a_broken_installation_keeps_its_own_error(module):
    with pytest.raises(ModuleNotFoundError, match=module), naming_missing_libraries():
        import_module(module)
