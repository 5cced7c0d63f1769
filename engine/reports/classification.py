"""A model's answer for one recording, as text or as a notebook's output."""

from markupsafe import Markup

from engine.training.model import ModelAnswer

_ROW = Markup('<tr><th>{0}</th><td>{1:.1%}</td><td><meter value="{1:f}"></meter></td></tr>')
_ANSWER = Markup(
    '<div class="mathjax_ignore tex2jax_ignore">'  # A label may hold dollar signs.
    "<p>The speech most resembles {}.</p><table>{}</table>{}</div>"
)


def classification_text(answer: ModelAnswer, name: str) -> str:
    """`name` says what was classified."""
    lines = (f"{probability:>9.1%}  {label}" for label, probability in _ranked(answer))
    heading = f"{name}: the speech most resembles {_label_and_flags(answer)}"
    return "\n".join([heading, *lines, *(f"  {remark}" for remark in _remarks(answer))])


def classification_html(answer: ModelAnswer) -> str:
    rows = Markup().join(_ROW.format(*pair) for pair in _ranked(answer))
    remarks = Markup().join(map(Markup("<p>{}</p>").format, _remarks(answer)))
    return str(_ANSWER.format(_label_and_flags(answer), rows, remarks))


def _remarks(answer: ModelAnswer) -> list[str]:
    if not (place := answer.map):
        return [_model_facts(answer)]
    nearest = ", ".join(
        f"{other.speaker} ({other.label})" if other.speaker else other.label
        for other in place.neighbours
    )
    where = f"On the map: ({place.x:z.2f}, {place.y:z.2f}). Nearest speakers: {nearest}."
    return [where, _model_facts(answer)]


def _model_facts(answer: ModelAnswer) -> str:
    facts = [f"Model: {answer.model_name}"]
    if answer.held_out_accuracy is not None:
        facts.append(f"Held-out accuracy: {answer.held_out_accuracy:.0%}")
    if answer.familiarity is not None:
        facts.append(f"Familiarity: {answer.familiarity:.2f}")
    return ". ".join(facts) + "."


def _label_and_flags(answer: ModelAnswer) -> str:
    remarks = list(answer.flags)
    if answer.synthetic:
        remarks.append("the model knows only synthetic speech")
    return f"{answer.label} ({'; '.join(remarks)})" if remarks else answer.label


def _ranked(answer: ModelAnswer) -> list[tuple[str, float]]:
    return sorted(answer.probabilities.items(), key=lambda pair: -pair[1])
