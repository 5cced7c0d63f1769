"""What researchers upload: interviews, and other tools' results."""

import io

import numpy as np
import soundfile

from tests.annotations import write_elan
from tests.sounds import babble

RATE = 8000
INTERVIEWER_HZ = 3000
"""Only the interviewer whistles as they speak."""
TURNS = {"Interviewer": [(0, 2), (4, 6)], "Informant": [(2, 4), (6, 8)]}

SCORES = b"""recording,speaker,label,system,answer
audio/a.wav,ann,north,mine,north
audio/b.wav,bob,south,mine,north
"""


def interview(seed):
    samples = babble(seed, 8)
    for start, end in TURNS["Interviewer"]:
        times = np.arange(start * RATE, end * RATE)
        samples[times] += 0.3 * np.sin(2 * np.pi * INTERVIEWER_HZ * times / RATE)
    soundfile.write(content := io.BytesIO(), samples, RATE, format="WAV")
    return content.getvalue()


def interviews(folder):
    """The members of a zip. Nothing says that the label is the `Side of town`."""
    members = {"People.csv": "File name,Speaker ID,Side of town\n"}
    tiers = {name: [(*turn, "well yes") for turn in turns] for name, turns in TURNS.items()}
    annotation = write_elan(folder / "talk.eaf", tiers).read_bytes()
    for number in range(6):
        members[f"talks/t{number}.wav"] = interview(number)
        members[f"talks/t{number}.eaf"] = annotation
        members["People.csv"] += f"talks/t{number}.wav,p{number},{['north', 'south'][number % 2]}\n"
    return members


def whistle_share(path):
    """Of a file's energy, how much is the interviewer's whistle."""
    samples, rate = soundfile.read(path)
    power = np.abs(np.fft.rfft(samples)) ** 2
    near = np.abs(np.fft.rfftfreq(len(samples), 1 / rate) - INTERVIEWER_HZ) < 20
    return power[near].sum() / power.sum()


def jspsych(listener, answers):
    """One listener's file, from each recording's name to the button that they pressed."""
    rows = [
        "run_id,ip,rt,trial_type,trial_index,stimulus,response",
        f"{listener},203.0.113.7,900,html-keyboard-response,0,<p>Press the space bar.</p>,j",
    ]
    rows += [
        f"{listener},203.0.113.7,4100,audio-button-response,{index},sounds/{name}.mp3,{button}"
        for index, (name, button) in enumerate(answers.items(), 1)
    ]
    return "\n".join(rows).encode()
