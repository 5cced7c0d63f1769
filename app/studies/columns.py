"""The columns of a study's export, with their meanings. COLUMNS are those of judgements.csv."""

_WITHOUT_BREAKS = (
    "measured by the browser, without breaks: time with the page closed, or hidden and silent, "
    "and any stretch of over two minutes with no sound, key or click."
)

COLUMNS = {
    "listener": "The listener's pseudonym. It is random, and belongs to this study alone.",
    "recording": "The recording that the clip was cut from, named as in scores.csv.",
    "speaker": "The speaker, as the corpus names them.",
    "label": "The corpus's label for the recording.",
    "answer": "What the listener chose.",
    "correct": "1 if the answer is right, else 0.",
    "confidence": "From 1 (guessing) to 5 (certain).",
    "excluded": "1 if an exclusion rule or the researcher flagged the listener, else 0.",
    "exclusion_reasons": "Why the listener is flagged, separated by |.",
    "condition": "The clip's condition or, in a study with none, practice or no-practice.",
    "position": "Where the clip came among the listener's test clips, from 1.",
    "common": "1 if the clip is in the core that every listener hears, else 0.",
    "plays": "How many times the listener started the clip.",
    "heard_seconds": "How far into the clip the listener had heard.",
    "response_seconds": f"From first playing the clip to sending the answer, {_WITHOUT_BREAKS}",
    "answered_at": "When the answer was stored, in UTC (ISO 8601).",
    "clip_start": "Where the clip starts in its recording, in seconds.",
    "clip_seconds": "The clip's length.",
    "speaker_sex": "From the corpus, if it gives one.",
    "speaker_age": "From the corpus, if it gives one.",
    "synthetic": "1 if the corpus holds synthetic speech, else 0.",
}
PRACTICE = "practice or no-practice. Empty if the study has no practice."
SECOND_CLIP_FIELDS = ("recording", "speaker", "label")
ABOUT_PREFIX = "listener_"
"""In the export, this comes before the key of each question in the questionnaire."""

LISTENER_COLUMNS = {
    "listener": COLUMNS["listener"],
    "status": "complete, active, idle (their reservation expired) or screened_out.",
    "excluded": COLUMNS["excluded"],
    "exclusion_reasons": COLUMNS["exclusion_reasons"],
    "condition": PRACTICE,
    "takes_all": "1 if the listener was given all the clips, 0 for a set.",
    "judged": "Test clips that they judged.",
    "unheard": "Test clips that they skipped because they could not hear them.",
    "checks": "Attention checks that they were given so far.",
    "checks_missed": "Attention checks that they got wrong or skipped.",
    "headphones": "passed or failed. Empty if they have not finished a headphone test.",
    "median_seconds": "The median of their response_seconds.",
    "consented_at": "When they agreed to take part, in UTC.",
    "ended_at": "When they finished or were screened out, in UTC.",
}
OTHER_COLUMNS = {
    "listener": COLUMNS["listener"],
    "block": "volume, headphones, retest (the second headphone attempt), practice or test.",
    "kind": "volume, example, headphones, attention or clip.",
    "number": "Its place among the trials of its kind in its block, from 1.",
    "recording": "For a clip, the recording that it was cut from.",
    "condition": "For a clip, its condition.",
    "right_answer": "A clip's right answer, the noise with the tone, or the number of beeps.",
    "answer": "What the listener chose. Empty if they could not hear the sound.",
    "confidence": "For a practice clip, from 1 (guessing) to 5 (certain).",
    "plays": "How many times the listener started the sound.",
    "response_seconds": f"From first playing the sound to sending the answer, {_WITHOUT_BREAKS}",
    "answered_at": COLUMNS["answered_at"],
}
CLIP_COLUMNS = {
    "file": "The clip's WAV file in this export, byte for byte as listeners were sent it.",
    **{name: COLUMNS[name] for name in ("recording", "speaker", "label")},
    "condition": "The clip's condition. Empty if the study has none.",
    "practice": "1 for a practice clip, which is not part of the comparison, else 0.",
    **{name: COLUMNS[name] for name in ("common", "clip_start", "clip_seconds", "synthetic")},
}
