"""The web page as a real browser lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from stresskit.runs.document.build import build_document
from stresskit_reports.html import Html
from tests.runs.document.records import AWKWARD, awkward_record

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]

# The report allows no script, so a page around it does the measuring.
PROBE = """<iframe src="report.html" style="height: 900px"></iframe><pre></pre><script>
onload = async () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument;
  const all = selector => [...page.querySelectorAll(selector)];
  const spills = [390, 900, 1400].map(width => {
    frame.style.width = width + "px";
    return page.documentElement.scrollWidth > width;
  });
  document.querySelector("pre").textContent = JSON.stringify({
    spills,
    text: page.body.innerText,
    scripts: all("script").length,
    heights: all("svg").map(svg => svg.getBoundingClientRect().height),
    cut: all("svg text").filter(text => {
      const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
      return inner.left < outer.left - 2 || inner.right > outer.right + 2;
    }).map(text => text.textContent),
  });
};
</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")
def test_the_page_renders_at_any_width(tmp_path):
    document = build_document(awkward_record())
    Html().write(document, tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    options = [
        f"--user-data-dir={tmp_path / 'profile'}",
        "--allow-file-access-from-files",
        "--virtual-time-budget=5000",
    ]
    command = [CHROMIUM, *FLAGS, *options, "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"<pre>(.+)</pre>", dom)[1]))

    assert seen["spills"] == [False, False, False]
    assert seen["scripts"] == 0 and all(name in seen["text"] for name in AWKWARD)
    assert len(seen["heights"]) == len(document.figures) and min(seen["heights"]) > 100
    assert seen["cut"] == []
