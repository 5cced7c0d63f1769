"""A small corpus, with numbers for speakers and markup in a label, and judgements of it."""

import pandas as pd
import soundfile

from app.platform.settings import DEMO_CORPUS

MARKUP = "=<b>us</b>"
RECIPE = {"background": {"components": 2}, "protocol": {"folds": 2, "inner_folds": 2}}


def write_corpus(folder, voices=("f1", "f2", "m1", "m2"), name="corpus.csv"):
    lines = ["path,speaker,label,sex,age,synthetic"]
    for accent, label in (("rp", "rp"), ("us", MARKUP)):
        for voice in voices:
            source = DEMO_CORPUS.parent / f"audio/synthetic-{voice}-{accent}.opus"
            with soundfile.SoundFile(source) as file:
                samples = file.read(3 * file.samplerate, dtype="int16")
                soundfile.write(folder / f"{voice}-{accent}.wav", samples, file.samplerate)
            speaker = f"{'fm'.index(voice[0]) + 1}{voice[1]}{int(accent == 'us')}"
            sex, age = ("female", 30) if voice[0] == "f" else ("male", "")
            lines.append(f"{voice}-{accent}.wav,{speaker},{label},{sex},{age},True")
    (folder / name).write_text("\n".join(lines))
    return folder / name


def judgements_of(corpus):
    """Listener 1 always answers rp, and the other two are always right."""
    return pd.DataFrame(
        {"listener": listener, "recording": name, "answer": "rp" if listener == 1 else label}
        for listener in (1, 2, 3)
        for name, label in corpus.recordings["label"].items()
    )
