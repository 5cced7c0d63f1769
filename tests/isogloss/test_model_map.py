import isogloss


def test_a_loaded_model_names_its_speakers_only_when_given_them(model, corpus, tmp_path):
    clip = corpus.recordings["path"].iloc[0]
    model.save(tmp_path / "model")
    loaded = isogloss.load_model(tmp_path / "model")
    assert loaded.map["speaker"].isna().all()
    assert {other.speaker for other in loaded.classify(clip).map.neighbours} == {None}
    named = loaded.with_speakers(corpus)
    assert named.map.equals(model.map) and sorted(set(named.map["speaker"])) == corpus.speakers
    nearest = (answer := named.classify(clip)).map.neighbours[0]
    row = named.map.set_index("fingerprint").loc[nearest.fingerprint]
    assert tuple(row) == (nearest.speaker, nearest.label, nearest.x, nearest.y)
    assert f"Nearest speakers: {nearest.speaker} (" in repr(answer)
