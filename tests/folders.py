from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"


def contents(folder):
    """Every byte under a folder, by relative path."""
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
