"""Speech recognisers: any CTC model, and Whisper's decoder."""

from itertools import groupby
from typing import Any

import torch
import transformers

from engine.analysis.conditioning import RATE
from engine.analysis.encoders.networks import Network, fetch, fetch_weights
from engine.core.arrays import Array
from engine.core.errors import IsoglossError

_TOKENS_A_SECOND = 7


class CtcNetwork(Network):
    def __init__(self, name: str, *, gpu: bool) -> None:
        super().__init__(fetch_weights(transformers.AutoModelForCTC, name), name, gpu=gpu)

    def __call__(self, samples: Array) -> list[tuple[float, float, str]]:
        """The start and end in seconds, and the number, of each token on the best path."""
        with self.running():
            best = self.model(self.inputs(samples)).logits[0].argmax(dim=-1).tolist()
        step, frame, tokens = len(samples) / RATE / len(best), 0, []
        for token, run in groupby(best):
            first, frame = frame, frame + len(list(run))
            if token != self.model.config.pad_token_id:
                tokens.append((first * step, frame * step, str(token)))
        return tokens


class WhisperNetwork(Network):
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
        """Identify the language of at most 30 s. An English-only model always says yes."""
        if not self.languages:
            return True
        with self.running():
            start = [self.settings.decoder_start_token_id]
            logits = self._step(start, self._encode(samples), None).logits[0, -1]
            return bool(max(self.languages, key=lambda x: logits[self.languages[x]]) == "<|en|>")

    def __call__(self, samples: Array) -> str:
        """Transcribe at most 30 s as English, by greedy decoding.

        It does not call `generate`, whose shared settings are not safe between threads.
        """
        settings = self.settings
        english = self.languages.get("<|en|>")
        task = [english, settings.task_to_id["transcribe"]] if english else []
        next_tokens = [settings.decoder_start_token_id, *task, settings.no_timestamps_token_id]
        text_tokens: list[int] = []
        with self.running():
            encoded, past = self._encode(samples), None
            for _ in range(5 + int(_TOKENS_A_SECOND * len(samples) / RATE)):
                output = self._step(next_tokens, encoded, past)
                logits = output.logits[0, -1, : settings.eos_token_id + 1].float()
                banned = [token for token in settings.suppress_tokens or () if token < len(logits)]
                logits[banned] = -torch.inf
                next_tokens, past = [int(logits.argmax())], output.cache
                if next_tokens == [settings.eos_token_id]:
                    break
                text_tokens += next_tokens
        return str(self.tokeniser.decode(text_tokens, clean_up_tokenization_spaces=False)).strip()

    def _encode(self, samples: Array) -> Any:
        with torch.autocast("cpu", enabled=False):
            spectra = self.inputs(samples)
        return self.model.get_encoder()(spectra)

    def _step(self, tokens: list[int], encoded: Any, past: Any) -> Any:
        ids = torch.tensor([tokens], device=self.device)
        return self.model(
            decoder_input_ids=ids, encoder_outputs=encoded, cache=past, use_cache=True
        )
