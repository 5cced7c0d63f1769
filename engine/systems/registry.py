"""Every system by name, with its default settings."""

from engine.analysis.encoders.encoder import Encoder
from engine.analysis.phones.alignment import Phones
from engine.systems.acoustic.gmm_fisher import GmmFisher
from engine.systems.acoustic.gmm_ngram import GmmNgram
from engine.systems.acoustic.gmm_svm import GmmSvm
from engine.systems.acoustic.gmm_svm_gmm import GmmSvmGmm
from engine.systems.acoustic.gmm_ubm import GmmUbm
from engine.systems.acoustic.ivector import Ivector
from engine.systems.neural.aligned_embedding import AlignedEmbedding
from engine.systems.neural.embedding import Embedding
from engine.systems.phonetic.accdist import Accdist
from engine.systems.phonetic.accdist_free import AccdistFree
from engine.systems.phonetic.prlm import Prlm
from engine.systems.protocol import System

_ORDERS = (1, 2, 3, 4)

SYSTEMS: dict[str, System] = {
    "gmm-ubm": GmmUbm(),
    "gmm-svm": GmmSvm(),
    "gmm-svm-gmm": GmmSvmGmm(),
    "gmm-unigram": GmmNgram(order=1),
    "gmm-bigram": GmmNgram(order=2),
    "gmm-fisher": GmmFisher(),
    "ivector": Ivector(),
    **{f"prlm-{n}": Prlm(order=n) for n in _ORDERS},
    **{f"prlm-ctc-{n}": Prlm(order=n, tokeniser="ctc") for n in _ORDERS},
    **{f"prlm-files-{n}": Prlm(order=n, tokeniser="files") for n in _ORDERS},
    "accdist-corr": Accdist(classifier="correlation"),
    "accdist-svm": Accdist(classifier="svm"),
    "accdist-words": Accdist(classifier="svm", context="word"),
    "accdist-free": AccdistFree(),
    "embedding": Embedding(),
    "aligned-embedding": AlignedEmbedding(),
}


def outside_sources(system: System) -> list[str]:
    """The files, folders and models that its settings name, other than the default ones."""
    named = []
    if isinstance(phones := getattr(system, "phones", None), Phones):
        named += [phones.lexicon, phones.files, phones.ctc]
    if isinstance(encoder := getattr(system, "encoder", None), Encoder):
        named += [encoder.model, encoder.recogniser]
    return [
        name for name in named if name not in ("", Phones.ctc, Encoder.model, Encoder.recogniser)
    ]
