"""An SVG file's XML, refused if a small file would unfold into an enormous drawing."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from hman_control.files.reading import MEGABYTE, read_bytes
from hman_drivers.errors import InputError

LARGEST, DEEPEST, LONGEST_ENTITY = 10 * MEGABYTE, 100, 100
ELEMENT_BYTES = 1000
"""What an element counts for beside its attributes, which allows about 10,000 of them."""


def read_document(path: Path) -> Element:
    """Return the root element, with whatever SVG does not draw directly moved into `defs`."""
    content = read_bytes(path, LARGEST)

    def check_entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        # Illustrator abbreviates its namespaces with short, plain entities.
        if is_parameter or value is None or "&" in value or len(value) > LONGEST_ENTITY:
            raise InputError(f"{path} defines the XML entity {name!r}: save it as plain SVG")

    scanner = expat.ParserCreate()
    scanner.EntityDeclHandler = check_entity
    try:
        scanner.Parse(content, True)
        root = ElementTree.fromstring(content)
    except InputError:
        raise
    except (expat.ExpatError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not valid SVG: {error}") from None
    if _tag(root) != "svg":
        raise InputError(f"{path} is not SVG: its root element is <{_tag(root)[:40]}>")
    _check_unfolded_size(root, path)
    for parent in list(root.iter()):
        for index, child in enumerate(parent):
            if _tag(child) in ("marker", "mask", "symbol"):
                parent[index] = Element("defs")
                parent[index].append(child)
    return root


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _check_unfolded_size(root: Element, path: Path) -> None:
    by_id = {element.get("id"): element for element in root.iter() if "id" in element.attrib}
    pending, size = [(root, 0)], 0
    while pending:
        element, depth = pending.pop()
        size += ELEMENT_BYTES + len(element.text or "") + sum(map(len, element.attrib.values()))
        if size > LARGEST or depth > DEEPEST:
            raise InputError(f"{path} is too large or too deeply nested: keep only the one path")
        pending += [(child, depth + 1) for child in element]
        if _tag(element) == "use":
            links = [value[1:] for key, value in element.items() if key.endswith("href")]
            pending += [(by_id[link], depth + 1) for link in links if link in by_id]
