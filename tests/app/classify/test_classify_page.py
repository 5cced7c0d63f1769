from playwright.sync_api import expect

from engine.formats.audio.decoding import decode
from tests.app.listening.pages import accessible
from tests.app.small_corpus import UNHEARD


def test_the_page_plays_just_the_stretch_that_counted(model, researcher_page, monkeypatch):
    stretch = {"start": 1.2, "end": 1.8, "weight": 0.25, "words": "<b>loch"}
    explanation = {"resembles": "Scottish", "stretches": [stretch]}
    monkeypatch.setattr("engine.systems.protocol.Scorer.explain", lambda *_: explanation)
    page = researcher_page
    page.add_init_script(
        """AudioBufferSourceNode.prototype.start = function (when, offset, length) {
            document.title = [offset, length, this.buffer.duration].map((x) => x.toFixed(1));
        }"""
    )
    page.goto("/classify")
    page.get_by_label("Drop a recording").set_input_files(UNHEARD)
    expect(page.locator(".stretches")).to_contain_text("“<b>loch” 25.0% of the evidence")
    page.get_by_role("button", name="Play 1.2–1.8 s").click()
    expect(page).to_have_title(f"1.2,0.6,{decode(UNHEARD).seconds:.1f}")

    expect(page.locator("speaker-map .plane > svg .upload")).to_be_visible()
    nearest = page.get_by_role("list", name="Nearest to this speech").get_by_role("listitem")
    expect(nearest).to_have_count(5)
    nearest.first.get_by_role("button", name="Play synthetic-").click()
    expect(nearest.first.get_by_role("button")).to_have_text("Stop")
    accessible(page)
