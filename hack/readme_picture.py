"""Photograph the demo's report for the README.

python -m hack.readme_picture
"""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from hack.benchmarks.measure import KSS, ROOT

PICTURE = ROOT / "docs/images/report.png"
# The table, two charts and two heat maps, with the rest of the page left out.
EXCERPT = """
nav, footer, h2, .hint, figcaption:not(#heat-maps *), .headlines, .heat-controls,
section:nth-of-type(n+4), .charts > :nth-child(n+3), #heat-maps > :not(:nth-child(1), :nth-child(5)) { display: none }
section { margin-top: 16px }
main { padding-bottom: 20px !important }
td { padding-block: 5px }
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        subprocess.run([*KSS, "demo", "--out", folder], check=True)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1200, "height": 600}, device_scale_factor=1.5)
        tab.goto(Path(folder, "report.html").as_uri(), timeout=0)
        tab.add_style_tag(content=EXCERPT)
        photograph = tab.screenshot(full_page=True, timeout=0)
    PICTURE.parent.mkdir(exist_ok=True)
    Image.open(io.BytesIO(photograph)).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
