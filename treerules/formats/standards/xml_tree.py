"""Building XML documents."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# XML 1.0 has no way to write these, not even as references.
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, /, *content: Element | str, **attributes: str) -> Element:
    node = Element(tag, attributes)
    for item in content:
        if isinstance(item, str):
            node.text = item
        else:
            node.append(item)
    return node


def document(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
