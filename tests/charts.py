"""Drawing charts would take a third of the tests' time, so most pages hold only their words.

Each chart is still built, with all its data. A module that needs the drawings is marked `draws`:
it looks at them, or checks a page that another process or the fixture `folders` wrote.
"""

from html import escape
from unittest.mock import patch

from matplotlib.text import Text

from cjlink.report.charts import Chart

_PIECES = Chart.pieces


def _words(chart):
    lines = (line for each in chart.findobj(Text) for line in each.get_text().splitlines())
    return ["<svg >", *(f"<text>{escape(line)}</text>" for line in lines), "</svg>"]


def as_words():
    return patch.object(Chart, "pieces", _words)


def as_drawings():
    return patch.object(Chart, "pieces", _PIECES)
