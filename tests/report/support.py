import html
import re
from pathlib import Path


def page_text(path):
    return html.unescape(re.sub(r"<[^>]*>", "", Path(path).read_text("utf-8")))
