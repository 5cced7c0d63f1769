"""Reads ELAN's .eaf files."""

from collections import Counter
from pathlib import PurePosixPath
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.core.spans import Span
from engine.formats.annotations.document import Annotation, NamedTier, check_tier_count
from engine.phonetics.tiers import Tier


def parse_elan(content: str, audio_stem: str) -> Annotation:
    """The tiers whose annotations all have times, measured from the start of the audio file."""
    try:
        document = ElementTree.fromstring(content.lstrip())
        check_tier_count(len(document.findall("TIER")))
        spans = _spans(document, _media_offset(document, audio_stem))
        tiers = {tier.attrib["TIER_ID"]: tier for tier in document.findall("TIER")}
        timed = [_tier(tier, tiers, spans) for tier in tiers.values()]
    except ElementTree.ParseError as error:
        raise IsoglossError(f"the ELAN file is damaged or cut short ({error})") from error
    except (KeyError, OverflowError, ValueError) as error:
        raise IsoglossError(
            f"the ELAN file is damaged at {error}; save it again in ELAN"
        ) from error
    return Annotation(tuple(tier for tier in timed if tier))


def _media_offset(document: Element, audio_stem: str) -> int:
    """Milliseconds of the audio before ELAN's zero, as set when media files are synchronised."""
    media = document.findall("HEADER/MEDIA_DESCRIPTOR")
    named = [file for file in media if _stem(file.get("MEDIA_URL", "")) == name_key(audio_stem)]
    audio = [file for file in named or media if file.get("MIME_TYPE", "").startswith("audio")]
    offsets = {int(file.get("TIME_ORIGIN", 0)) for file in audio or named or media}
    if len(offsets) > 1:
        raise IsoglossError(
            "its media files start at different times, and none has the name of this audio; link "
            "the audio in ELAN under Edit > Linked Files"
        )
    return max(offsets, default=0)


def _stem(url: str) -> str:
    return name_key(PurePosixPath(unquote(url).replace("\\", "/")).stem)


def _spans(document: Element, offset: int) -> dict[str, Span]:
    """Times by annotation id. A reference annotation has its parent's, unless it subdivides it."""
    slots = {
        slot.attrib["TIME_SLOT_ID"]: (round(float(value)) + offset) / 1000
        for slot in document.iter("TIME_SLOT")
        if (value := slot.get("TIME_VALUE"))
    }
    spans = {}
    for annotation in document.iter("ALIGNABLE_ANNOTATION"):
        first, last = annotation.attrib["TIME_SLOT_REF1"], annotation.attrib["TIME_SLOT_REF2"]
        if first in slots and last in slots:
            spans[annotation.attrib["ANNOTATION_ID"]] = slots[first], slots[last]
    references: dict[str, str] = {}
    for tier in document.findall("TIER"):
        parents = {
            annotation.attrib["ANNOTATION_ID"]: annotation.attrib["ANNOTATION_REF"]
            for annotation in tier.iter("REF_ANNOTATION")
        }
        if max(Counter(parents.values()).values(), default=0) == 1:
            references |= parents
    for _ in document.findall("TIER"):  # A child's tier may come before its parent's.
        timed = [child for child, parent in references.items() if parent in spans]
        spans |= {child: spans[references.pop(child)] for child in timed}
    return spans


def _tier(tier: Element, tiers: dict[str, Element], spans: dict[str, Span]) -> NamedTier | None:
    """None for a dependent tier that has annotations without times."""
    name, root = tier.attrib["TIER_ID"], tier
    for _ in tiers:
        root = tiers[root.get("PARENT_REF") or root.attrib["TIER_ID"]]
    texts = {
        annotation.attrib["ANNOTATION_ID"]: annotation.findtext("ANNOTATION_VALUE", "").strip()
        for annotation in tier.findall("ANNOTATION/*")
    }
    if not texts.keys() <= spans.keys():
        if root is tier:
            raise IsoglossError(f"some annotations on tier {name!r} have no times")
        return None
    return NamedTier(
        name,
        Tier.of(sorted((*spans[key], text) for key, text in texts.items() if text or root is tier)),
        participant=(tier.get("PARTICIPANT") or root.get("PARTICIPANT", "")).strip(),
        root="" if root is tier else root.attrib["TIER_ID"],
    )
