"""The rules of the layout that import-linter cannot see."""

import ast
import inspect
import re
from importlib.util import resolve_name
from itertools import compress
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import cjlink
import cjlink.model
import cjlink_plugins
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


def module_files():
    """Each module's source, by its name. A lazy package's stub stands for its `__init__.py`."""
    files = {}
    for package in (PACKAGE, Path(cjlink_plugins.__file__).parent):
        for path in [*package.rglob("*.py"), *package.rglob("*.pyi")]:
            dotted = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            files[dotted.removesuffix(".__init__")] = path
    return files


def source_of(statement, module, path):
    """The whole name of the module after `from`."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    return resolve_name("." * statement.level + (statement.module or ""), package)


def import_graph(files):
    """The modules that each one imports, wherever in it the statement stands."""
    trees = {module: ast.parse(path.read_text("utf-8")) for module, path in files.items()}
    stubs = [module for module, path in files.items() if path.suffix == ".pyi"]
    lazy = {
        f"{stub}.{alias.asname or alias.name}": f"{source_of(line, stub, files[stub])}.{alias.name}"
        for stub in stubs
        for line in trees[stub].body
        if isinstance(line, ast.ImportFrom)
        for alias in line.names
    }

    def defining_module(name):
        while name and name not in files:
            name = lazy.get(name, name.rpartition(".")[0])
        return name

    graph = {}
    for module in files.keys() - stubs:
        names = []
        packages = {}
        for node in ast.walk(trees[module]):
            if isinstance(node, ast.ImportFrom):
                source = source_of(node, module, files[module])
                bound = {x.asname or x.name: f"{source}.{x.name}" for x in node.names}
            elif isinstance(node, ast.Import):
                bound = {x.asname or x.name: x.name for x in node.names}
            else:
                continue
            names += bound.values()
            packages |= {local: name for local, name in bound.items() if name in stubs}
        # After `import cjlink`, it is `cjlink.verify` that imports the module behind that name.
        for node in ast.walk(trees[module]):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) in packages:
                names.append(f"{packages[ast.unparse(node.value)]}.{node.attr}")
        graph[module] = set(map(defining_module, names)) - {"", module, *stubs}
    return graph


def circles(graph):
    """Each largest group of modules of which every one leads to every other."""
    modules = sorted(graph)
    imports = np.array([[other in graph[module] for other in modules] for module in modules])
    count, group = connected_components(imports, connection="strong")
    groups = [set(compress(modules, group == number)) for number in range(count)]
    return [each for each in groups if len(each) > 1]


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    assert circles(import_graph(module_files())) == []


@pytest.mark.parametrize(
    "back",
    [
        "def later():\n    from p.a import first",
        "if TYPE_CHECKING:\n    import p.a",
        "from . import a",
        "from p import first",
        "import p\np.first()",
    ],
)
def test_a_circle_is_found_however_it_is_closed(tmp_path, back):
    sources = {
        "p": ("__init__.pyi", "from .a import first as first\nfrom .c import other as other"),
        "p.a": ("a.py", "from p.b import second"),
        "p.b": ("b.py", back),
        "p.c": ("c.py", "from p import first"),
    }
    for file, text in sources.values():
        (tmp_path / file).write_text(text)
    files = {module: tmp_path / file for module, (file, _) in sources.items()}
    assert circles(import_graph(files)) == [{"p.a", "p.b"}]
