"""What the linters cannot see: loops of imports, names used twice, and fragile patterns."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import kamchatka_tui
from kamchatka_tui import commands, other_agents
from kamchatka_tui.ui import screens

SOURCE = Path(kamchatka_tui.__file__).parent


@pytest.fixture(scope="module")
def modules():
    """Every node of each module, by the module's name."""
    found = {}
    for path in SOURCE.rglob("*.py"):
        name = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        found[name.removesuffix(".__init__")] = list(ast.walk(ast.parse(path.read_bytes())))
    return found


def used_by(nodes, modules):
    """The modules that are imported anywhere, or named through a package, as `screens.why` is."""
    used, bound = set(), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            used.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = bound[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                used.add(whole if whole in modules else node.module)
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            used.add(f"{bound.get(node.value.id)}.{node.attr}")
    return used & modules.keys()


def test_no_modules_import_each_other(modules):
    graph = {name: used_by(nodes, modules) for name, nodes in modules.items()}
    for package in (commands, other_agents, screens):
        graph[package.__name__] = set()  # It only lists its modules, and their users are counted.
    assert "kamchatka_tui.ui.screens.choices" in graph["kamchatka_tui.ui.frontend"]
    TopologicalSorter(graph).prepare()


def test_no_two_classes_have_the_same_name(modules):
    homes = defaultdict(list)
    for name, nodes in modules.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(name)
    assert {name: where for name, where in homes.items() if len(where) > 1} == {}


def test_no_pattern_repeats_a_group_possessively(modules):
    """Before 3.11.5, Python matches `(...)*+` wrongly, and Debian 12 has 3.11.2. Use `(?>...)`."""
    texts = (
        node.value
        for nodes in modules.values()
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    )
    assert [text for text in texts if re.search(r"\)([*+?]|\{[\d,]+\})\+", str(text))] == []
