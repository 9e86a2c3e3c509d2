"""Lists the mutants of Rust source, and rewrites the source to contain a sample of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

SWITCH = "crate::mutation"
COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}
DEFAULT_RESULTS = {
    "": [""],
    "bool": ["true", "false"],
    "Option": ["None"],
    "Vec": ["Vec::new()"],
    "Planned<()>": ["Ok(())"],
    "SignedDuration": ["jiff::SignedDuration::ZERO"],
}


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    start: int
    end: int
    operator: str
    source: str


def get_text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def list_operators(node: Node) -> list[str]:
    """The mutation operators that apply to `node`."""
    if node.type == "function_item":
        result = get_text(node.child_by_field_name("return_type"))
        values = DEFAULT_RESULTS.get(
            result, DEFAULT_RESULTS.get(result.split("<")[0], [])
        )
        return [f"return {value}" for value in values]
    if node.type == "unary_expression" and get_text(node).startswith("!"):
        return ["negate"]
    operators = []
    if node.type == "binary_expression":
        symbol = get_text(node.child_by_field_name("operator"))
        if symbol in COMPARISONS:
            operators.append("negate")
        elif symbol in {"&&", "||", "+", "-"}:
            operators.append(f"swap {symbol}")
    parent = node.parent
    is_guard = (
        parent is not None
        and parent.type == "match_pattern"
        and parent.child_by_field_name("condition") == node
    )
    return operators + (["force true", "force false"] if is_guard else [])


def walk_product_code(node: Node) -> Iterator[Node]:
    """Every node but those of constants and test modules."""
    is_constant = node.type in {"const_item", "static_item"}
    if is_constant or node.type == "mod_item" or get_text(node).startswith("const fn"):
        return
    yield node
    for child in node.children:
        yield from walk_product_code(child)


def parse_file(path: Path) -> Node:
    return (
        Parser(Language(tree_sitter_rust.language())).parse(path.read_bytes()).root_node
    )


def list_mutants(path: Path) -> Iterator[Mutant]:
    for node in walk_product_code(parse_file(path)):
        source = " ".join(get_text(node).split())[:100]
        for operator in list_operators(node):
            line = node.start_point.row + 1
            yield Mutant(
                str(path), line, node.start_byte, node.end_byte, operator, source
            )


def render_node(node: Node, mutants: dict[int, Mutant]) -> str:
    """The source of `node` with `mutants`, by id, behind a switch. Line numbers are kept."""
    inside = {
        number: mutant
        for number, mutant in mutants.items()
        if node.start_byte <= mutant.start and mutant.end <= node.end_byte
    }
    if not inside:
        return get_text(node)
    own = {
        number: mutant.operator
        for number, mutant in inside.items()
        if (mutant.start, mutant.end) == (node.start_byte, node.end_byte)
        and mutant.operator in list_operators(node)
    }
    source, parts, offset = node.text or b"", [], 0
    for child in node.children:
        gap = source[offset : child.start_byte - node.start_byte].decode()
        parts.append(gap + render_node(child, inside))
        offset = child.end_byte - node.start_byte
    text = "".join(parts) + source[offset:].decode()
    # A swap or a return is built from the parts, so it comes before what wraps the whole.
    for number, operator in sorted(own.items(), key=lambda item: item[1], reverse=True):
        kind, _, argument = operator.partition(" ")
        if kind == "return":
            check = f"{{ if {SWITCH}::is_on({number}) {{ return {argument}; }}"
            parts[-1] = parts[-1].replace("{", check, 1)
            text = "".join(parts)
        elif kind == "swap":
            text = render_swap(number, argument, parts)
        elif kind == "force":
            text = f"{SWITCH}::force({number}, {text}, {argument})"
        else:
            text = f"(({text}) != {SWITCH}::is_on({number}))"
    return text


def render_swap(number: int, symbol: str, parts: list[str]) -> str:
    left, right = parts[0], "".join(parts[1:]).replace(symbol, "", 1)
    if symbol in {"+", "-"}:
        other = "-" if symbol == "+" else "+"
        return (
            f"(match ({left}, {right}) {{ (a, b) if {SWITCH}::is_on({number}) => a {other} b, "
            f"(a, b) => a {symbol} b }})"
        )
    is_or = str(symbol == "||").lower()
    return (
        f"(match {left} {{ a if a == ({is_or} != {SWITCH}::is_on({number})) => a, "
        f"_ => {right} }})"
    )
