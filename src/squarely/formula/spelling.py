"""How the words of a formula are spelled."""

import re

FUNCTIONS = ("log", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
CALLABLE = (*FUNCTIONS, "I", "C", "poly", "keep_order")

_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | str.maketrans(
    "〜∼−–×÷、“”‘’\u3000", "~~--*/,\"\"'' "
)

# These match narrowed text. A name may end in, or hold, a bracketed unit: 单价（元/㎡）.
_LETTER = r"[^\s~+\-*/^:(),=`|<>;]"
WORD = rf"(?![\"']){_LETTER}++"
UNIT = rf"\((?:[^()`~]|\([^()`~]*+\))*+\){_LETTER}*+"
NUMBER = rf"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?(?!{_LETTER})"

_BARE = re.compile(rf"(?!{NUMBER})({WORD})(?:{UNIT})*+")


def narrow(text: str) -> str:
    """The text with full-width and typeset signs made ASCII. Every character keeps its place."""
    return text if text.isascii() else text.translate(_NARROW)


def is_bare(name: str) -> bool:
    """Whether a formula can hold this name without backticks."""
    match = _BARE.fullmatch(narrow(name))
    if match is None or "(" in name or not name.isprintable() or match[1] == ".":
        return False
    return match[1] == match[0] or match[1] not in CALLABLE


def enclose(text: str, mark: str) -> str:
    """The text between two marks, with each mark inside it doubled."""
    return mark + text.replace(mark, mark * 2) + mark
