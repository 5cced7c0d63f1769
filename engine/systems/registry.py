"""Every system by name, with its default settings."""

from engine.systems.acoustic.gmm_fisher import GmmFisher
from engine.systems.acoustic.gmm_ngram import GmmNgram
from engine.systems.acoustic.gmm_svm import GmmSvm, GmmSvmGmm
from engine.systems.acoustic.gmm_ubm import GmmUbm
from engine.systems.acoustic.ivector import Ivector
from engine.systems.neural.aligned_embedding import AlignedEmbedding
from engine.systems.neural.embedding import Embedding
from engine.systems.neural.unit_embedding import UnitEmbedding
from engine.systems.neural.unit_ngrams import PrlmUnits
from engine.systems.phonetic.accdist import Accdist, AccdistFree
from engine.systems.phonetic.accdist_weighted import AccdistWeighted
from engine.systems.phonetic.prlm import Prlm
from engine.systems.prosodic.prosody import Prosody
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
    **{f"prlm-units-{n}": PrlmUnits(order=n) for n in _ORDERS},
    **{f"prlm-files-{n}": Prlm(order=n, tokeniser="files") for n in _ORDERS},
    "accdist-corr": Accdist(classifier="correlation"),
    "accdist-svm": Accdist(classifier="svm"),
    "accdist-words": Accdist(classifier="svm", context="word"),
    "accdist-free": AccdistFree(),
    "accdist-weighted": AccdistWeighted(),
    "prosody": Prosody(),
    "embedding": Embedding(),
    "unit-embedding": UnitEmbedding(),
    "aligned-embedding": AlignedEmbedding(),
}
