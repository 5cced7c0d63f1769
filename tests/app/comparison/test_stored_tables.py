"""Tables that were uploaded when reading was less strict still open, and say what is wrong."""

from app.comparison.orm import StoredComparison

SCORES = "recording,speaker,label,system,answer\n" + "".join(
    f"{n}.wav,s{n},{label},m,{label}\n" for n, label in enumerate(["Glasgow", "Leeds"] * 2)
)
JUDGEMENTS = "listener,recording,answer\nA,0.wav,Glasgow\nA,1.wav,Glasgow\n"
KEYED = "listener,recording,Zone Type,Response,ANSWER\n" + "".join(
    f"{who},{n}.wav,response_button_text,Leeds,{label}\n"
    for who in "ABC"
    for n, label in enumerate(["Glasgow", "Leeds"] * 2)
)
CASES = [
    (
        JUDGEMENTS + "A,4.wav,unknown\n",
        SCORES + "4.wav,s4,Leeds,m,unknown\n",
        "1 right of 3",
        "answers that are no recording",
    ),
    (JUDGEMENTS, SCORES + "4.wav,s4,Glasgw,m,Leeds\n", "1 right of 2", "may be a slip for"),
    (JUDGEMENTS + "B,noisy/0.wav,Leeds\n", SCORES, "1 right of 3", "share the score of"),
    (JUDGEMENTS + "A,2.wav,\n", SCORES.replace("3.wav", "a/3.wav"), "1 right of 2", "no answer: 1"),
    (
        JUDGEMENTS + "A,b/3.wav,Leeds\n",
        SCORES.replace("3.wav", "a/3.wav"),
        "1 right of 2",
        "no score",
    ),
    (KEYED, SCORES, "12 right of 12", "and not the answer key"),
]


def test_each_opens_with_its_figures_and_the_cause_and_can_be_deleted(client, db, settings):
    for number, (judgements, scores, figure, cause) in enumerate(CASES):
        (folder := settings.data_dir / f"comparisons/old{number}").mkdir(parents=True)
        (folder / "Judgements").write_text(judgements)
        (folder / "Scores").write_text(scores)
        db.add(stored := StoredComparison(name="Pilot", folder=f"comparisons/old{number}"))
        db.commit()
        page = client.get(address := f"/comparisons/{stored.id}")
        assert f"{figure} judgements" in page.text
        assert cause in page.text
        assert f'href="{address}/delete"' in page.text
        client.post(f"{address}/delete")
        assert not folder.exists()
