"""Quotes in delimited text: whether they are regular, and the ways in which tools stray."""

import re

import numpy as np


def is_regular(content: bytes, delimiter: str) -> bool:
    """Whether every quoted value fills its field and stays on one line. pyarrow checks neither."""
    if b'"' not in content:
        return True
    codes = np.frombuffer(b"\n" + content + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    line_ends = np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))
    if (np.searchsorted(quotes, line_ends) % 2).any():
        return False
    before_opening = codes[quotes[::2] - 1]
    after_closing = codes[quotes[1::2] + 1]
    allowed = list(f'{delimiter}"\r\n'.encode())
    return bool(np.isin(before_opening, allowed).all() and np.isin(after_closing, allowed).all())


def backslash_escape(delimiter: str) -> str:
    """The pattern of a quote that is escaped as Spark does it. At a field's end, a backslash may be text."""
    return rf'\\"(?!"|\x{ord(delimiter):02x}|[\r\n]|$)'


def standardised(line: str, delimiter: str) -> str:
    """Rewrite the ways in which tools stray from standard quoting, where they leave no doubt."""
    if '"' not in line or delimiter == " ":
        return line
    if re.search(backslash_escape(delimiter), line):
        line = line.replace('\\"', '""')
    if delimiter == "\t":  # text that merely starts with a quotation
        line = re.sub(r'(^|\t)"([^"\t]*)"(?= *[^"\s])', r"\1\2", line)
    separator = re.escape(delimiter)
    padded_value = rf'((?:^|{separator}) *"(?:[^"]|"")*") +(?={separator}|[\r\n]|$)'
    return re.sub(padded_value, r"\1", line)
