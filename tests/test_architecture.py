"""The rules of the layout that import-linter cannot see."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import cjlink
import cjlink.model
from cjlink.kernel.registry import registry

PACKAGE = Path(cjlink.__file__).parent
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
}


def test_only_the_commands_are_imported_by_string():
    named = {"import_module", "__import__"}
    assert [
        file
        for file, tree in TREES.items()
        if any(getattr(x, "id", getattr(x, "attr", "")) in named for x in ast.walk(tree))
    ] == ["cli/__init__.py"]


def test_the_framework_names_no_plugin():
    # A metric's ID is a plain word, so only with its version is it a name.
    ids = [f"{p.id}@" if p.kind == "metric" else p.id for p in registry().plugins.values()]
    for file, tree in TREES.items():
        docstrings = {x.value for x in ast.walk(tree) if isinstance(x, ast.Expr)}
        texts = [
            x.value for x in ast.walk(tree) if isinstance(x, ast.Constant) and x not in docstrings
        ]
        assert not re.search(rf"\b({'|'.join(ids)})", repr(texts)), file


def test_the_model_exports_the_base_class_of_every_kind():
    exported = [getattr(cjlink.model, name) for name in cjlink.model.__all__]
    bases = [x for x in exported if inspect.isclass(x) and issubclass(x, cjlink.model.Plugin)]
    kinds = {vars(each).get("kind") for each in bases}
    assert kinds - {None} == {plugin.kind for plugin in registry().plugins.values()}


@pytest.mark.parametrize(
    "name", [x for x in cjlink.__all__ if inspect.isfunction(getattr(cjlink, x))]
)
def test_a_public_function_documents_every_parameter(name):
    function = getattr(cjlink, name)
    listed = re.findall(r"^([\w*, ]+?)(?: : .*)?$", inspect.getdoc(function), re.MULTILINE)
    documented = {each.strip("* ") for line in listed for each in line.split(",")}
    assert set(inspect.signature(function).parameters) | {"Returns"} <= documented
