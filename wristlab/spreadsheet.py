"""Text that stays text when a spreadsheet opens our CSV files."""

import re

# Where the list separator is a semicolon or a tab, a new cell starts after one of those too.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[ "]{0,99}[=+\-@＝＋－＠])""")


def safe_text(text: str) -> str:
    """`text` with an apostrophe before whatever a spreadsheet would run as a formula.

    For names, ids and labels; numbers are written as they are.
    """
    return _FORMULA_START.sub(r"\1'", text.strip())
