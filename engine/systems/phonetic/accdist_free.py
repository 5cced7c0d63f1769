"""ACCDIST with no transcript (future work in §12.2), on the phones that the recogniser hears."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from engine.systems.phonetic.accdist import Accdist


@dataclass(frozen=True, kw_only=True)
class AccdistFree(Accdist):
    """Recognised triphones seldom recur, so its table is of single phones, consonants included."""

    context: Literal["triphone", "phone"] = "phone"
    only_vowels: bool = False

    text: ClassVar[bool] = False
