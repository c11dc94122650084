"""Where the presets, examples and trace catalogue live."""

from pathlib import Path


def data_folder() -> Path:
    """The folder that holds `manifests/` and `traces/`: inside the wheel, or the root of a checkout."""
    package = Path(__file__).parent
    bundled = package / "_data"
    return bundled if bundled.is_dir() else package.parent
