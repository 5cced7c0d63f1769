"""Models that write down what they hear: any CTC model, and Whisper's decoder."""

from itertools import groupby
from typing import Any

import torch
import transformers

from engine.analysis.conditioning import RATE
from engine.analysis.encoders.networks import Network, fetch, fetch_weights
from engine.core.arrays import Array
from engine.core.errors import IsoglossError

_TOKENS_A_SECOND = 7


class Ctc(Network):
    def __init__(self, name: str, *, gpu: bool) -> None:
        super().__init__(fetch_weights(transformers.AutoModelForCTC, name), name, gpu=gpu)

    def __call__(self, samples: Array) -> list[tuple[float, float, str]]:
        """The best path's tokens, by their numbers, each with its start and end in seconds."""
        with self.running():
            best = self.model(self.inputs(samples)).logits[0].argmax(dim=-1).tolist()
        step, frame, tokens = len(samples) / RATE / len(best), 0, []
        for token, run in groupby(best):
            first, frame = frame, frame + len(list(run))
            if token != self.model.config.pad_token_id:
                tokens.append((first * step, frame * step, str(token)))
        return tokens


class Transcriber(Network):
    def __init__(self, name: str, *, gpu: bool) -> None:
        model = fetch_weights(transformers.AutoModelForSpeechSeq2Seq, name)
        if model.config.model_type != "whisper":
            raise IsoglossError(f"it is a {model.config.model_type} model, and not Whisper")
        super().__init__(model, name, gpu=gpu)
        # A copy that was downloaded as an encoder lacks these files, and loads without complaint.
        self.settings = fetch(transformers.GenerationConfig, name)
        self.tokeniser = fetch(transformers.AutoTokenizer, name)
        if len(self.tokeniser) <= self.settings.eos_token_id:
            self.tokeniser = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False
            )
        if len(self.tokeniser) <= self.settings.eos_token_id:
            raise IsoglossError("its tokeniser's files are missing")
        self.languages: dict[str, int] = getattr(self.settings, "lang_to_id", None) or {}

    def is_english(self, samples: Array) -> bool:
        """Of at most 30 s. A model that knows only English hears nothing else."""
        if not self.languages:
            return True
        with self.running():
            start = [self.settings.decoder_start_token_id]
            logits = self._step(start, self._encode(samples), None).logits[0, -1]
            return bool(max(self.languages, key=lambda x: logits[self.languages[x]]) == "<|en|>")

    def __call__(self, samples: Array) -> str:
        """At most 30 s as English, by the best token at each step.

        This is not `generate`, whose shared settings are not safe between threads.
        """
        settings = self.settings
        english = self.languages.get("<|en|>")
        task = [english, settings.task_to_id["transcribe"]] if english else []
        new = [settings.decoder_start_token_id, *task, settings.no_timestamps_token_id]
        said: list[int] = []
        with self.running():
            encoded, past = self._encode(samples), None
            for _ in range(5 + int(_TOKENS_A_SECOND * len(samples) / RATE)):
                output = self._step(new, encoded, past)
                logits = output.logits[0, -1, : settings.eos_token_id + 1].float()
                banned = [token for token in settings.suppress_tokens or () if token < len(logits)]
                logits[banned] = -torch.inf
                new, past = [int(logits.argmax())], output.cache
                if new == [settings.eos_token_id]:
                    break
                said += new
        return str(self.tokeniser.decode(said)).strip()

    def _encode(self, samples: Array) -> Any:
        with torch.autocast("cpu", enabled=False):
            spectra = self.inputs(samples)
        return self.model.get_encoder()(spectra)

    def _step(self, tokens: list[int], encoded: Any, past: Any) -> Any:
        ids = torch.tensor([tokens], device=self.device)
        return self.model(
            decoder_input_ids=ids, encoder_outputs=encoded, cache=past, use_cache=True
        )
