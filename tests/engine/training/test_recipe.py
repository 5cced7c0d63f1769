import re

import pytest

from engine.core.errors import IsoglossError
from engine.training.recipe import BUILT_IN, EXAMPLES, load_recipe, parse_recipe


def parse(text):
    return parse_recipe(text, "mine")


@pytest.mark.parametrize("name", BUILT_IN + EXAMPLES)
def test_every_shipped_recipe_loads(name):
    recipe = load_recipe(name)
    assert recipe.systems
    assert bool(recipe.sweep) == (name in EXAMPLES)
    assert (recipe.protocol.fusion_data == "test-halves") == (
        name in ("thesis-accent", "thesis-group")
    )


def test_the_group_recipe_has_pitch_detection_and_deltas():
    front_end = load_recipe("thesis-group").systems["gmm-ubm"].front_end
    assert (front_end.vad, front_end.deltas, front_end.sdc, front_end.dimensions) == (
        "pitch",
        True,
        False,
        38,
    )


def test_only_the_accent_recipe_passes_speech_through_a_telephone_channel():
    bands = {
        name: {system.front_end.band for system in load_recipe(f"thesis-{name}").systems.values()}
        for name in ("language", "accent", "group")
    }
    assert bands == {"language": {(64, 3500)}, "accent": {(230, 3400)}, "group": {(64, 3500)}}


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("language", {"order-3": 3, "phonotactic": 12, "four-acoustic": 4, "phono-acoustic": 16}),
        ("accent", {"order-3": 4, "ctc": 3, "orders-2-to-4": 12, "phono-acoustic": 17}),
        ("group", {"order-1": 4, "files": 3, "acoustic": 5, "phonotactic": 16}),
    ],
)
def test_a_thesis_recipe_fuses_as_many_systems_as_its_chapter(name, sizes):
    recipe = load_recipe(f"thesis-{name}")
    fusions = recipe.fusions_of(recipe.systems)
    assert {key: len(fusions[f"{key}-fused"]) for key in sizes} == sizes


def test_a_fusion_takes_the_members_that_ran_and_needs_two():
    recipe = load_recipe("thesis-group")
    unaided = {name: s for name, s in recipe.systems.items() if not s.pretrained}
    assert recipe.fusions_of(unaided)["order-2-fused"] == ("prlm-2", "prlm-files-2")
    del unaided["prlm-files-2"]
    assert "order-2-fused" not in recipe.fusions_of(unaided)


def test_a_bases_fusions_follow_the_systems_and_can_be_replaced_or_removed():
    recipe = parse("""
        base = "thesis-group"
        optional = ["prlm-2", "prlm-3", "prlm-ctc-2", "prlm-ctc-3"]
        fusions = {order-3-fused = [], ctc-fused = ["prlm-ctc-2", "gmm-ubm"]}
    """)
    assert recipe.to_json()["fusions"] == {
        "order-2-fused": ["prlm-2", "prlm-ctc-2"],
        "pocketsphinx-fused": ["prlm-2", "prlm-3"],
        "ctc-fused": ["prlm-ctc-2", "gmm-ubm"],
        "orders-2-to-4-fused": ["prlm-2", "prlm-3", "prlm-ctc-2", "prlm-ctc-3"],
    }


def test_a_fusions_members_are_not_swept_and_follow_each_variant():
    recipe = parse("""
        systems = ["gmm-ubm", "gmm-svm", "ivector"]
        fusions.pair = ["gmm-ubm", "ivector"]
        variants = {all = {}, fewer.systems = ["gmm-ubm", "gmm-svm"]}
    """)
    assert [run.fusions for run in recipe.sweep] == [{"pair": ("gmm-ubm", "ivector")}, {}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fusions.a = ['gmm-ubm', 'gmm-smv']", "fusions.a: There is no system gmm-smv. Did you"),
        ("fusions.a = ['gmm-ubm', 'ivector']", "ivector, which the recipe does not run"),
        ("fusions.a = ['gmm-ubm', 'acoustic-fused']", "a fusion. List its systems"),
        ("fusions.a = ['gmm-ubm', 'gmm-ubm']", "fusions.a has one system"),
        ("fusions.a = 'gmm-ubm'", "fusions.a must list systems"),
        ("fusions.a = [['gmm-ubm', 'gmm-svm']]", "fusions.a must list systems"),
        ("fusions = ['gmm-ubm', 'gmm-svm']", "fusions must be a table"),
        ("fusions.gmm-svm = ['gmm-ubm', 'gmm-svm']", "cannot be called 'gmm-svm'"),
        ("fusions.acoustic-fused = ['gmm-ubm', 'gmm-svm']", "These names are taken"),
        ("fusions.fused-2 = ['gmm-ubm', 'gmm-svm']", "cannot be called 'fused-2'"),
        ("fusions.'text control' = ['gmm-ubm', 'gmm-svm']", "cannot be called 'text control'"),
        ("fusion.a = ['gmm-ubm', 'gmm-svm']", "headed [fusions]"),
    ],
)
def test_a_mistake_in_a_fusion_is_named(text, message):
    with pytest.raises(IsoglossError, match=re.escape(message)):
        parse(f"systems = ['gmm-ubm', 'gmm-svm']\n{text}")


def test_a_systems_own_table_wins_over_the_shared_one():
    recipe = parse("""
        systems = ["gmm-ubm", "gmm-svm", "small"]
        background.components = 64
        gmm-svm.background.components = 32
        small = {kind = "gmm-bigram", best = 2}
    """)
    assert [system.background.components for system in recipe.systems.values()] == [64, 32, 64]
    assert (recipe.systems["small"].order, recipe.systems["small"].best) == (2, 2)


def test_a_shared_setting_reaches_every_system_of_the_base():
    recipe = parse('base = "classic"\nfront_end.cepstra = 9\nbackground.scale = 7')
    acoustic = [system for system in recipe.systems.values() if system.family == "acoustic"]
    assert {(s.front_end.cepstra, s.background.scale) for s in acoustic} == {(9, 7)}


def test_listed_values_and_variants_make_a_sweep():
    recipe = parse("""
        gmm-ubm.adapt = [["means"], ["means", "weights"]]
        protocol.cuts = [3, 10]
        variants.plain = {}
        variants.narrow.front_end.telephone = true
    """)
    runs = [
        (r.swept["variant"], r.front_end.telephone, r.systems["gmm-ubm"].adapt)
        for r in recipe.sweep
    ]
    assert runs == [
        ("plain", False, ("means",)),
        ("plain", False, ("means", "weights")),
        ("narrow", True, ("means",)),
        ("narrow", True, ("means", "weights")),
    ]
    assert recipe.protocol.cuts == (3, 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[background]\ncomponets = 8", "background.componets. Did you mean components?"),
        ("[frontend]\nvad = 'pitch'", "frontend. Did you mean front_end?"),
        ("sistems = ['gmm-ubm']", "sistems. Did you mean systems?"),
        ("gmm-ubm.front_end.ceptsra = 3", "gmm-ubm.front_end.ceptsra. Did you mean cepstra?"),
        ("variants.a.protocol.fold = 3", "protocol.fold. Did you mean folds?"),
        ("systems = ['gmm_svm']", "gmm_svm. Did you mean gmm-svm?"),
        ("base = 'clasic'", "clasic. Did you mean classic?"),
        ("components = 8", "components belongs under [background]"),
        ("background.components = 0", "background.components is 0"),
        ("background.components = true", "background.components is True"),
        ("background.components = []", "background.components lists no values"),
        ("gmm-ubm.relevance = nan", "gmm-ubm.relevance is nan"),
        ("front_end.vad = 'loud'", "front_end.vad is 'loud'"),
        ("front_end.filters = 24.5", "front_end.filters is 24.5: it should be a valid integer"),
        ("front_end.warp = 'maybe'", "front_end.warp is 'maybe': it should be a valid boolean"),
        ("front_end.high_hz = 7000", "high_hz is 7000"),
        ("front_end = 3", "front_end must be a table"),
        ("# nothing", "It is empty"),
        ("systems = []", "systems is empty"),
        ("systems = ['gmm-ubm']\ngmm-svm.cost = 2", "[gmm-svm] has settings"),
        ("fused.kind = 'gmm-ubm'", "cannot be called 'fused'"),
        ("systems = [gmm-ubm]", "line 1"),
        (f"background.components = {list(range(1, 200))}", "more than 100 runs"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(IsoglossError, match=re.escape(message)):
        parse(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    text = "# 😀\n[background]\ncomponents =\xa08\n[protocol]\ntrain.material = 'café'\n"
    (tmp_path / "mine.toml").write_text(text, encoding, newline=newline)
    recipe = load_recipe(tmp_path / "mine.toml")
    assert recipe.protocol.train == {"material": "café"}
    assert recipe.systems["gmm-ubm"].background.components == 8


def test_an_old_code_page_is_not_guessed(tmp_path):
    (tmp_path / "mine.toml").write_text("protocol.train.material = 'café'\n", "cp1252")
    with pytest.raises(IsoglossError, match="not text in UTF-8"):
        load_recipe(tmp_path / "mine.toml")


def test_an_unknown_recipe_is_named():
    with pytest.raises(IsoglossError, match=r"quik\. Did you mean quick"):
        load_recipe("quik")


def test_dropping_a_bases_optional_systems_drops_their_settings():
    recipe = parse('base = "thesis-accent"\noptional = []')
    assert {system.family for system in recipe.systems.values()} == {"acoustic"}
