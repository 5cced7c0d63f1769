"""A label's vowel chart in results.json. It holds nothing about any one speaker."""

from pydantic import Field

from engine.scoring.performance import Record


class Formant(Record):
    """In hertz, for a vocal tract of the corpus's average size. Each speaker counts once."""

    mean: float = Field(gt=0, lt=1e5)
    deviation: float = Field(ge=0, lt=1e5)
    interval: tuple[float, float]
    """The 95% interval of the mean."""


class ChartVowel(Record):
    vowel: str
    """In the IPA."""
    f1: Formant
    f2: Formant
    correlation: float = Field(ge=-1, le=1)
    """Of F1 with F2, over the speakers."""
    glide_f1: Formant | None = None
    glide_f2: Formant | None = None
    speakers: int
    tokens: int
    words: list[str]
    """The commonest of the words that several speakers said it in."""


class VowelChart(Record):
    vowels: list[ChartVowel]
    speakers: int
    """Those who were measured."""
    narrow_speakers: int
    """Those left out because their recordings' band is too narrow, or too noisy, for F2."""
    sparse_speakers: int
    """Those left out because too few of their vowels were aligned and could be measured."""
    outliers: int
    """Tokens that were left out."""
    rare_vowels: list[str]
    """Those left out because too few speakers said them."""
