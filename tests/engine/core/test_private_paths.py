import pytest

from engine.core.private_paths import without_folders


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "The text of /srv/a/1.wav, /srv/b/2.wav#1@3-4 was",
            "The text of …/1.wav, …/2.wav#1@3-4 was",
        ),
        ("/home/Jo Smith/Été, 2020/a b.wav cannot be read", "…/a b.wav cannot be read"),
        ("denied: '/root/.cache/hub' (C:/Users/jo/x.wav)", "denied: '…/hub' (…/x.wav)"),
        ("/lexicon.txt", "…/lexicon.txt"),
    ],
)
def test_a_path_keeps_only_its_name(text, shown):
    assert without_folders({"notes": [text], "seed": 1}) == {"notes": [shown], "seed": 1}
    assert without_folders(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "audio/a/1.wav",
        "openai/whisper-small",
        "https://openslr.org/83/",
        "1 / 2",
        "the '/r/' group",
    ],
)
def test_what_is_no_absolute_path_stays(text):
    assert without_folders(text) == text
