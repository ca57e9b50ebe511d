"""The templates. They escape every value, and their pages may load and run nothing."""

from typing import IO, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render(template: str, file: IO[bytes], **values: Any) -> None:
    for piece in _TEMPLATES.get_template(template).generate(**values):
        file.write(piece.encode(errors="replace"))
