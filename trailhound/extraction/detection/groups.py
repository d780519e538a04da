"""Finds the lists of a page: groups of similar elements, runs that start with a heading, and tables."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from itertools import filterfalse, pairwise

from msgspec import Struct

from trailhound.extraction.detection.text_tree import Node, TextTree
from trailhound.web.html.visible_text import HEADING_TAGS

type Item = tuple[Node, ...]
"""The nodes of one potential record: a card, a run of siblings, or the cells of a row or column."""
type Shape = frozenset[str]

_MAX_ITEM_LENGTH = 5000
_MIN_SIBLING_SIMILARITY = 0.45
_MIN_COUSIN_SIMILARITY = 0.7
_MAX_CLUSTERS_PER_PARENT = 12
_MIN_CARD_CELL_FEATURES = 5
_LINE = re.compile(r"[^\n]*\w[^\n]*")
_MAX_TABLE_COLUMNS = 40
_TEXT_TAGS = frozenset(
    ("td", "th", "b", "i", "em", "strong", "label", "button", "thead", "tbody", *HEADING_TAGS)
)


class ItemGroup(Struct):
    """Items that have the same structure, and so may be the records of one list."""

    items: list[Item]
    labels: dict[Node, str] = {}
    """For a table, the header of each cell."""
    is_transposed: bool = False
    """Whether each item is a column of a table."""


def find_groups(text_tree: TextTree) -> list[ItemGroup]:
    """Return every group of two or more items. Groups may be nested in the items of others."""
    shapes = _compute_shapes(text_tree)
    clusters = [cluster for node in text_tree.nodes for cluster in _cluster_children(node, shapes)]
    groups = [ItemGroup([(node,) for node in nodes]) for nodes in _add_cousins(clusters, shapes)]
    for node in text_tree.nodes:
        groups += [*_find_runs(node), *_find_lines(text_tree, node)]
        if node.tag == "table":
            groups += _transpose_rows(text_tree, [_index_cells(row) for row in _get_rows(node)])
        elif _is_grid(node):
            groups += _transpose_rows(text_tree, [_index_children(row) for row in node.children])
    for group in groups:
        if not group.labels and group.items[0][0].tag == "tr":
            group.labels = _label_cells(text_tree, group.items)
    return groups


def _compute_shapes(text_tree: TextTree) -> dict[Node, Shape]:
    """Return the tags and classes in each node that is small enough to be an item."""
    shapes: dict[Node, Shape] = {}
    for node in reversed(text_tree.nodes):
        if node.end - node.start <= _MAX_ITEM_LENGTH:
            own = [f"{node.tag}>{child.tag}" for child in node.children]
            own += [f"{node.tag}.{name}" for name in node.element.get("class", "").split()[:2]]
            shapes[node] = frozenset(own).union(*(shapes[child] for child in node.children))
    return shapes


def _compute_similarity(first: Shape, second: Shape) -> float:
    """Return the Dice coefficient of two shapes."""
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1


def _cluster_children(parent: Node, shapes: dict[Node, Shape]) -> list[list[Node]]:
    clusters: list[list[Node]] = []
    for child in parent.children:
        is_card_cell = child.tag == "td" and len(shapes.get(child, ())) >= _MIN_CARD_CELL_FEATURES
        if child not in shapes or (child.tag in _TEXT_TAGS and not is_card_cell) or _is_header_row(child):
            continue
        for cluster in clusters:
            if any(
                _compute_similarity(shapes[child], shapes[other]) >= _MIN_SIBLING_SIMILARITY
                for other in (cluster[0], cluster[-1])
            ):
                cluster.append(child)
                break
        else:
            clusters = [*clusters[-_MAX_CLUSTERS_PER_PARENT:], [child]]
    return [cluster for cluster in clusters if len(cluster) > 1]


def _add_cousins(clusters: list[list[Node]], shapes: dict[Node, Shape]) -> Iterator[list[Node]]:
    """Yield each cluster together with the similar nodes of other parents, such as a grid's other rows."""
    nodes_by_key: dict[tuple[object, ...], list[Node]] = defaultdict(list)
    for node in filterfalse(_is_header_row, shapes):
        nodes_by_key[_get_cousin_key(node)].append(node)
    grouped: set[Node] = set()
    for cluster in sorted(clusters, key=len, reverse=True):
        if grouped.issuperset(cluster):
            continue
        counts = Counter(feature for node in cluster for feature in shapes[node])
        typical = frozenset(feature for feature, count in counts.items() if 2 * count > len(cluster))
        members = set(cluster)
        for key in {_get_cousin_key(node) for node in cluster}:
            members.update(
                node
                for node in nodes_by_key[key]
                if _compute_similarity(shapes[node], typical) >= _MIN_COUSIN_SIMILARITY
            )
        for sibling_cluster in clusters if len(members) > len(cluster) and len(cluster) < 20 else ():
            if sibling_cluster[0] in members or sibling_cluster[-1] in members:
                members.update(sibling_cluster)
        grouped |= members
        ordered = sorted(members, key=lambda node: (node.start, node.depth))
        yield [node for node, following in pairwise(ordered) if node.end <= following.start] + ordered[-1:]


def _get_cousin_key(node: Node) -> tuple[object, ...]:
    """Return a key that the items of one list share. Without a class, they need the same ancestry."""
    classes = node.element.get("class", "").split()
    if classes and node.children:
        return node.tag, classes[0], node.is_boilerplate
    parent = node.parent or node
    table = next((ancestor for ancestor in node.iter_ancestors() if ancestor.tag == "table"), None)
    return node.tag, node.depth, parent.tag, parent.element.get("class"), node.is_boilerplate, table


def _find_runs(parent: Node) -> Iterator[ItemGroup]:
    """Yield groups whose items have no element of their own: each starts at a heading or a similar node."""
    indexes_by_key: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, child in enumerate(parent.children if len(parent.children) >= 4 else ()):
        if child.tag in HEADING_TAGS or child.tag == "dt":
            indexes_by_key[child.tag, ""].append(index)
        elif child.tag == "tr" and (classes := child.element.get("class", "").split()):
            indexes_by_key[child.tag, classes[0]].append(index)
    for (tag, _), indexes in indexes_by_key.items():
        lengths = [end - start for start, end in pairwise(indexes)]
        if not lengths or (min(lengths) < 2 if tag == "tr" else max(lengths) < 2):
            continue
        ends = [*indexes[1:], indexes[-1] + max(lengths)]
        items = [_trim_run(parent.children[start:end]) for start, end in zip(indexes, ends, strict=True)]
        if all(item[-1].end - item[0].start <= _MAX_ITEM_LENGTH for item in items):
            yield ItemGroup(items)


def _find_lines(text_tree: TextTree, parent: Node) -> Iterator[ItemGroup]:
    """Yield the lines between the `br` elements of `parent`, each as a node with a part of its range."""
    if parent.element.find("br") is None or any(child.is_block for child in parent.children):
        return
    items: list[Item] = []
    for match in _LINE.finditer(text_tree.text, parent.start, parent.end):
        line = copy(parent)
        line.start, line.end = match.span()
        first, last = (
            bisect_left(parent.children, edge, key=lambda child: child.start) for edge in match.span()
        )
        line.children = [child for child in parent.children[first:last] if child.end <= line.end]
        items.append((line,))
    if len(items) > 2:
        yield ItemGroup(items)


def _trim_run(nodes: list[Node]) -> Item:
    """Return `nodes` up to a heading of a higher level than the first."""
    for index, node in enumerate(nodes):
        if node.tag in HEADING_TAGS and nodes[0].tag in HEADING_TAGS and node.tag < nodes[0].tag:
            return tuple(nodes[:index])
    return tuple(nodes)


def _is_header_row(node: Node) -> bool:
    if node.tag != "tr":
        return False
    is_in_head = node.parent is not None and node.parent.tag == "thead"
    if is_in_head or (len(node.children) > 1 and all(cell.tag == "th" for cell in node.children)):
        return True
    rows = node.parent.children[:3] if node.parent else []
    if (
        len(rows) < 3
        or rows[0] is not node
        or len(node.children) < 2
        or node.element.find(".//a") is not None
    ):
        return False
    # Without `th`, a header is the only row that has no digit.
    return [any(map(str.isdigit, "".join(row.element.itertext()))) for row in rows] == [False, True, True]


def _get_rows(table: Node) -> list[Node]:
    sections = [[child] if child.tag == "tr" else child.children for child in table.children]
    return [row for section in sections for row in section if row.tag == "tr"]


def _index_cells(row: Node) -> dict[int, Node]:
    """Return the cells of `row` that have text, by each column that they span."""
    nodes = {cell.element: cell for cell in row.children}
    cells, column = {}, 0
    for element in row.element.iterchildren("td", "th"):
        span_text = element.get("colspan", "1")
        span = min(int(span_text), _MAX_TABLE_COLUMNS) if span_text.isdecimal() and len(span_text) < 9 else 1
        if element in nodes and span == 1:
            cells[column] = nodes[element]
        column += span
    return cells


def _label_cells(text_tree: TextTree, items: list[Item]) -> dict[Node, str]:
    """Return the column header of each cell of the rows in `items`."""
    labels: dict[Node, str] = {}
    headers_by_table: dict[Node | None, dict[int, Node]] = {None: {}}
    for row, *_ in items:
        table = next((node for node in row.iter_ancestors() if node.tag == "table"), None)
        if table is not None and table not in headers_by_table:
            header_rows = [row for row in _get_rows(table)[:3] if _is_header_row(row)]
            headers_by_table[table] = _index_cells(header_rows[-1]) if header_rows else {}
        for column, cell in _index_cells(row).items():
            if header := headers_by_table[table].get(column):
                labels[cell] = text_tree.get_text(header.start, header.end)
    return labels


def _is_grid(node: Node) -> bool:
    """Return whether `node` is a table made of other elements: rows with equally many short cells."""
    rows = node.children
    if len(rows) < 2 or node.tag in ("tbody", "thead") or not 3 <= len(rows[0].element) <= 8:
        return False
    has_short_cells = all(cell.end - cell.start < 60 for cell in rows[0].children)
    has_equal_tags = len({cell.tag for cell in rows[0].element}) == 1
    return (
        has_short_cells
        and has_equal_tags
        and all(len(row.element) == len(rows[0].element) for row in rows[:3])
    )


def _index_children(row: Node) -> dict[int, Node]:
    columns = {element: column for column, element in enumerate(row.element)}
    return {columns[cell.element]: cell for cell in row.children}


def _transpose_rows(text_tree: TextTree, rows: list[dict[int, Node]]) -> Iterator[ItemGroup]:
    """Yield the columns of `rows` as a group, with each row's first cell as the label of its others."""
    rows = [cells for cells in rows if cells]
    if len(rows) < 2:
        return
    columns = [column for column in rows[0] if column < _MAX_TABLE_COLUMNS]
    has_labels = 0 not in rows[0] or not any(
        node.tag in HEADING_TAGS for node in rows[0][0].iter_descendants()
    )
    columns = [column for column in columns if column or not has_labels]
    labels = {
        cell: text_tree.get_text(cells[0].start, cells[0].end)
        for cells in rows[1:]
        for column, cell in cells.items()
        if has_labels and column and 0 in cells
    }
    items = [tuple(cells[column] for cells in rows if column in cells) for column in columns]
    if len(items) > 1:
        yield ItemGroup(items, labels, is_transposed=True)
