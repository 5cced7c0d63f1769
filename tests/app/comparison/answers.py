"""The machine's answers, as the debrief would give them."""

from app.studies.orm import best_probabilities, first_finished, scorings_of


def machine_answers(db, study, *, matched=False):
    scoring = first_finished(scorings_of(db, study))
    scores = best_probabilities(db, scoring, matched=matched) if scoring else {}
    return {clip: max(shares, key=shares.get) for clip, shares in scores.items()}
