"""The HTML page of every report: one file, with no script, that loads nothing."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from jinja2 import Environment, StrictUndefined

from c2f.files import replacing


class Picture(NamedTuple):
    """An image to embed."""

    kind: Literal["webp", "svg+xml"]
    data: bytes
    caption: str

    @property
    def uri(self) -> str:
        """The image as a link that holds it."""
        return f"data:image/{self.kind};base64,{b64encode(self.data).decode()}"


@dataclass(frozen=True)
class Section:
    """A part of a page. Every string is shown as text."""

    heading: str = ""
    verdict: str = ""
    good: bool = True
    notes: Sequence[str] = ()  # Under the verdict.
    facts: Mapping[str, str] = field(default_factory=dict)
    pictures: Sequence[Picture] = ()
    table: Sequence[Sequence[object]] = ()  # The first row is the head.
    command: str = ""


_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{{ title }}</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d232a; background: #fff; overflow-wrap: anywhere;
       max-width: 1180px; margin: 0 auto; padding: 8px 20px 40px }
h1 { font-size: 1.5em }
h2 { font-size: 1.15em; margin-top: 1.8em; padding-top: .8em; border-top: 1px solid #d8dde3 }
.verdict { padding: 10px 16px; border-left: 5px solid #b3261e; background: #fcefee }
.verdict.good { border-color: #1b7a43; background: #ecf7f0 }
.verdict p { margin: 4px 0 0 }
dl:empty { display: none }
dl { display: flex; flex-wrap: wrap; gap: 10px 26px }
dt, figcaption, th { color: #566270; font-size: .87em }
dd { margin: 0; font-weight: 600 }
.pictures { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 440px), 1fr)); gap: 20px }
figure { margin: 0 }
img { display: block; width: 100%; margin-bottom: 4px }
figure:only-child img[src^="data:image/webp"] { max-width: 640px }
table { border-collapse: collapse; width: 100%; margin-top: 12px; overflow-wrap: normal }
th, td { text-align: left; vertical-align: top; padding: 4px 14px 4px 0; border-bottom: 1px solid #e6e9ed }
pre { background: #f3f5f7; padding: 8px 12px; white-space: pre-wrap }
.wide { overflow-x: auto }
</style>
<h1>{{ title }}</h1>
{% for section in sections %}
<section>
{% if section.heading %}<h2>{{ section.heading }}</h2>{% endif %}
{% if section.verdict %}
<div class="verdict{{ ' good' if section.good else '' }}"><strong>{{ section.verdict }}</strong>
{% for note in section.notes if note %}<p>{{ note }}</p>{% endfor %}
</div>
{% endif %}
<dl>{% for name, value in section.facts.items() %}<div><dt>{{ name }}</dt><dd>{{ value }}</dd></div>{% endfor %}</dl>
<div class="pictures">
{% for picture in section.pictures %}
<figure><img src="{{ picture.uri }}" alt="{{ picture.caption }}"><figcaption>{{ picture.caption }}</figcaption></figure>
{% endfor %}
</div>
{% if section.table %}
<div class="wide"><table>
<tr>{% for cell in section.table[0] %}<th>{{ cell }}</th>{% endfor %}</tr>
{% for row in section.table[1:] %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% endif %}
{% if section.command %}<pre>{{ section.command }}</pre>{% endif %}
</section>
{% endfor %}
</html>
"""


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Write a report."""
    template = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined).from_string(_PAGE)
    with replacing(path) as scratch:
        scratch.write_text(template.render(title=title, sections=sections), "utf-8", "replace")
