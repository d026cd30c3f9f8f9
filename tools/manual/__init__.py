"""Makes the manual's reference from the code, and links its terms to the glossary."""

from pathlib import Path

from tools.manual import api, commands, inputs, keys, plugins
from tools.manual.glossary import with_links

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
GENERATED = {
    DOCS / "reference/commands.md": commands.page,
    DOCS / "reference/contract-keys.md": keys.contract_page,
    DOCS / "reference/study-keys.md": keys.study_page,
    DOCS / "reference/input.md": inputs.page,
    DOCS / "reference/built-in-plugins.md": plugins.page,
    DOCS / "reference/python.md": api.page,
    DOCS / "reference/plugin-interface.md": api.interface_page,
}
_MADE = "<!-- Made from the code by `python -m tools.manual`. Edit the docstrings. -->"


def pages() -> dict[Path, str]:
    """Every page, as it should stand."""
    glossary = DOCS / "glossary.md"
    texts = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *DOCS.rglob("*.md")]}
    for path, page in GENERATED.items():
        paragraphs = [paragraph for paragraph in page() if paragraph]
        texts[path] = "\n\n".join([*paragraphs, _MADE]) + "\n"
    return {
        path: text if path == glossary else with_links(text, path, glossary)
        for path, text in texts.items()
    }
