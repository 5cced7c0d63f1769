"""Each label's vowel space: tokens normalised by speaker, then averaged over the speakers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from engine.core.arrays import Array
from engine.core.grouping import group_pairs
from engine.experiments.vowel_results import ChartVowel, Formant, VowelChart
from engine.experiments.vowel_tokens import SpeakerVowels, Token, known_median
from engine.systems.corpus_checks import supported

MIN_TOKENS, MIN_VOWELS = 8, 3
"""What it takes to estimate the size of a speaker's vocal tract."""

_OUTLIER_DEVIATIONS, _LEAST_DEVIATION = 3.0, 0.05
_POLISHES = 5
_MAX_WORDS, _MIN_SPEAKERS_OF_A_WORD = 3, 3


def vowel_charts(speakers: Sequence[SpeakerVowels]) -> dict[str, VowelChart]:
    by_label = group_pairs((speaker.label, speaker) for speaker in speakers)
    enough = {label: list(filter(_has_enough, group)) for label, group in by_label.items()}
    kept = _normalised({k: _without_outliers(group) for k, group in _normalised(enough).items()})
    charts = {}
    for label, group in by_label.items():
        usable = kept.get(label, [])
        said = group_pairs(pair for speaker in usable for pair in _by_vowel(speaker).items())
        common = [vowel for vowel in sorted(said) if supported(len(said[vowel]), len(usable))]
        narrow = sum(speaker.narrow and not _has_enough(speaker) for speaker in group)
        charts[label] = VowelChart(
            vowels=[_summary(vowel, said[vowel]) for vowel in common],
            speakers=len(usable),
            narrow_speakers=narrow,
            sparse_speakers=len(group) - len(usable) - narrow,
            outliers=sum(len(s.tokens) for s in enough[label]) - sum(len(s.tokens) for s in usable),
            rare_vowels=sorted(said.keys() - set(common)),
        )
    return charts


def _has_enough(speaker: SpeakerVowels) -> bool:
    return len(speaker.tokens) >= MIN_TOKENS and len(_by_vowel(speaker)) >= MIN_VOWELS


def _by_vowel(speaker: SpeakerVowels) -> dict[str, list[Token]]:
    return group_pairs((token.vowel, token) for token in speaker.tokens)


def _normalised(labels: Mapping[str, Sequence[SpeakerVowels]]) -> dict[str, list[SpeakerVowels]]:
    """Nearey's log-mean method for each formant, fitted as a regression.

    Speakers are first scaled to their label's vowels, and then labels to each other's. So a speaker
    is not moved by which vowels they said, nor by lacking one in which their label is unusual.
    """
    labels = {label: speakers for label, speakers in labels.items() if speakers}
    fits = {}
    for label, speakers in labels.items():
        fits[label] = _offsets_and_vowels(
            [
                {vowel: _median(tokens) for vowel, tokens in _by_vowel(speaker).items()}
                for speaker in speakers
            ]
        )
    if not fits:
        return {}
    shared = [_of_most(fits[label][1], speakers) for label, speakers in labels.items()]
    label_offsets = _median_offsets(shared)
    return {
        label: [
            _shifted(speaker, label_offset + offset)
            for speaker, offset in zip(labels[label], fits[label][0], strict=True)
        ]
        for label, label_offset in zip(labels, label_offsets, strict=True)
    }


def _offsets_and_vowels(rows: Sequence[Mapping[str, Array]]) -> tuple[Array, dict[str, Array]]:
    """Fit log formant = the row's offset + the vowel's value. The offsets have a mean of zero."""
    names = sorted({name for row in rows for name in row})
    present = np.array([[name in row for name in names] for row in rows], float)
    logs = np.array([[row.get(name, (0.0, 0.0)) for name in names] for row in rows])
    shares = present / np.maximum(present.sum(axis=1, keepdims=True), 1)
    row_means = np.einsum("rv,rvf->rf", shares, logs)
    # The normal equations, with the offsets eliminated.
    matrix = np.diag(present.sum(axis=0)) - present.T @ shares
    values = np.linalg.lstsq(matrix, logs.sum(axis=0) - present.T @ row_means, rcond=1e-10)[0]
    offsets = row_means - shares @ values
    centre = offsets.mean(axis=0)
    return offsets - centre, dict(zip(names, values + centre, strict=True))


def _median_offsets(rows: Sequence[Mapping[str, Array]]) -> Array:
    """The same offsets by median polish, so that one shifted vowel does not move all the others."""
    offsets, values = _offsets_and_vowels(rows)
    logs = np.array([[row.get(name, (np.nan, np.nan)) for name in values] for row in rows])
    for _ in range(_POLISHES):
        offsets = np.nanmedian(logs - np.nanmedian(logs - offsets[:, None], axis=0), axis=1)
    return np.asarray(offsets - offsets.mean(axis=0))


def _of_most(values: dict[str, Array], speakers: Sequence[SpeakerVowels]) -> dict[str, Array]:
    """A vowel that few said is too uncertain to set a whole label's scale, unless all are so."""
    counts = Counter(vowel for speaker in speakers for vowel in _by_vowel(speaker))
    return {v: values[v] for v in values if supported(counts[v], len(speakers))} or values


def _shifted(speaker: SpeakerVowels, offset: Array) -> SpeakerVowels:
    tokens = [
        t._replace(nucleus=t.nucleus - offset, glide=t.glide - offset) for t in speaker.tokens
    ]
    return replace(speaker, tokens=tokens)


def _without_outliers(speakers: Sequence[SpeakerVowels]) -> list[SpeakerVowels]:
    """Drop the tokens and glides that are far from this label's median for their vowel."""
    by_vowel = group_pairs((t.vowel, (t.nucleus, t.glide)) for s in speakers for t in s.tokens)
    limits = {}
    for vowel, points in by_vowel.items():
        logs: Array = np.array(points)
        centre = known_median(logs)
        deviation = known_median(abs(logs - centre)) / stats.norm.ppf(0.75)
        limits[vowel] = centre, _OUTLIER_DEVIATIONS * np.fmax(deviation, _LEAST_DEVIATION)
    kept = []
    for speaker in speakers:
        tokens = []
        for token in speaker.tokens:
            centres, reach = limits[token.vowel]
            nucleus, glide = (abs((token.nucleus, token.glide) - centres) <= reach).all(axis=1)
            if nucleus:
                tokens.append(token if glide else token._replace(glide=np.full(2, np.nan)))
        kept.append(replace(speaker, tokens=tokens))
    return list(filter(_has_enough, kept))


def _median(tokens: Sequence[Token]) -> Array:
    return np.asarray(np.median([token.nucleus for token in tokens], axis=0))


def _summary(vowel: str, speakers: Sequence[Sequence[Token]]) -> ChartVowel:
    """`speakers` holds each one's tokens of the vowel."""
    nuclei = np.exp([_median(tokens) for tokens in speakers])
    found = ([t.glide for t in tokens if np.isfinite(t.glide).all()] for tokens in speakers)
    glides = np.exp([np.median(logs, axis=0) for logs in found if logs])
    glide = list(map(_formant, glides.T)) if supported(len(glides), len(speakers)) else [None] * 2
    covariance = np.cov(nuclei.T)
    words = Counter(
        word for tokens in speakers for word in sorted({t.word for t in tokens}) if word
    )
    return ChartVowel(
        vowel=vowel,
        f1=_formant(nuclei[:, 0]),
        f2=_formant(nuclei[:, 1]),
        correlation=round(covariance[0, 1] / np.sqrt(covariance.diagonal().prod() + 1e-9), 2),
        glide_f1=glide[0],
        glide_f2=glide[1],
        speakers=len(speakers),
        tokens=sum(map(len, speakers)),
        words=[word for word, n in words.most_common(_MAX_WORDS) if n >= _MIN_SPEAKERS_OF_A_WORD],
    )


def _formant(hertz: Array) -> Formant:
    mean, deviation = float(hertz.mean()), float(hertz.std(ddof=1))
    margin = float(stats.t.ppf(0.975, len(hertz) - 1)) * deviation / len(hertz) ** 0.5
    interval = round(mean - margin, 1), round(mean + margin, 1)
    return Formant(mean=round(mean, 1), deviation=round(deviation, 1), interval=interval)
