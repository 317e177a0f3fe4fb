"""How a table's numbers are written: a spreadsheet saves them with the marks of its user's country."""

import re
import unicodedata
from dataclasses import dataclass

from importer.errors import SourceError

_LINES_JUDGED = 2000
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"
_SPACES = re.compile(r"(?<=\d)[ '\u2019](?=\d{3})")
_WRAPPED = re.compile(r"(?:[\w.]{1,30}\(|\[){1,3}([^,()\[\]]+)\]?(?:, ?\w+=[^,]+)*[\])]")  # `tensor(0.5)`, `[0.5]`
_BOOLEANS = {"true": 1, "false": 0}


@dataclass(frozen=True, slots=True)
class Marks:
    decimal: str = "."
    thousands: str = ","

    def number(self, cell: object) -> object:
        """A cell that pandas left as text, as a number if it is one."""
        if not isinstance(cell, str):
            return cell
        digits = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip().removesuffix("%").strip()
        digits = wrapped[1] if (wrapped := _WRAPPED.fullmatch(digits)) else _SPACES.sub("", digits)
        if re.match(_GROUPED % re.escape(self.thousands) + r"(?!\d)", digits):
            digits = digits.replace(self.thousands, "")
        for convert in (int, float):
            try:
                return convert(digits.replace(",", "."))
            except ValueError:
                continue
        return _BOOLEANS.get(digits.lower(), cell.strip())


def marks_of(lines: list[str], separator: str) -> Marks:
    sample = "\n".join(lines[1:_LINES_JUDGED])
    cells = [cell.strip(' "%') for cell in re.findall(f'"[^"\n]*"|[^"\n{re.escape(separator)}]+', sample)]
    with_comma = [cell for cell in cells if "," in cell and re.fullmatch(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?", cell)]
    if not with_comma:
        return Marks()
    points = sum(_has_decimals(cell, ".", ",") for cell in cells)
    commas = sum(_has_decimals(cell, ",", ".") for cell in with_comma)
    if points > commas:
        return Marks()
    if commas or separator == ";":
        return Marks(",", ".")
    raise SourceError(f"has `{with_comma[0]}`, whose comma may mark decimals or thousands; save it with decimal points")


def _has_decimals(cell: str, decimal: str, thousands: str) -> bool:
    """Whether a mark in a cell can only be the decimal one."""
    pattern = rf"[-+]?[\d{thousands}]*[{decimal}]\d+(?:[eE][-+]?\d+)?"
    return bool(re.fullmatch(pattern, cell)) and not re.fullmatch(_GROUPED % re.escape(decimal), cell)
