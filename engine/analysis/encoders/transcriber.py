"""Whisper as a speech recogniser: the words of some speech, and whether it is English."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers

from engine.analysis.conditioning import RATE
from engine.analysis.encoders.card import Card
from engine.analysis.encoders.fetching import fetch, fetch_weights
from engine.analysis.encoders.network import Batch, Network, Output, finite_rows
from engine.compute.device import ONE_CORE, Device
from engine.core.arrays import Array
from engine.core.errors import IsoglossError

_TOKENS_A_SECOND = 7


class WhisperNetwork(Network):
    def __init__(self, name: str, revision: str | None, card: Card | None) -> None:
        model = fetch_weights(transformers.AutoModelForSpeechSeq2Seq, name, revision)
        if model.config.model_type != "whisper":
            raise IsoglossError(f"it is a {model.config.model_type} model, and not Whisper")
        super().__init__(model, name, revision, card)
        # A copy that was downloaded as an encoder lacks these files, and loads without complaint.
        self.settings = fetch(transformers.GenerationConfig, name, revision)
        self.tokeniser = fetch(transformers.AutoTokenizer, name, revision)
        if len(self.tokeniser) <= self.settings.eos_token_id:
            self.tokeniser = transformers.AutoTokenizer.from_pretrained(
                name, revision=revision or "main", trust_remote_code=False
            )
        if len(self.tokeniser) <= self.settings.eos_token_id:
            raise IsoglossError("its tokeniser's files are missing")
        self.languages: dict[str, int] = getattr(self.settings, "lang_to_id", None) or {}

    def is_english(self, samples: Array) -> bool:
        """Identify the language of at most 30 s. An English-only model always says yes."""
        if not self.languages:
            return True
        (logits,) = self.run(self._first_logits, [samples], ONE_CORE)
        return max(self.languages, key=lambda name: logits[self.languages[name]]) == "<|en|>"

    def transcripts(self, pieces: Sequence[Array], device: Device) -> list[str]:
        """Transcribe each piece of at most 30 s as English."""
        rows = self.run(self._greedy_tokens, pieces, device)
        texts = (row[row != self.settings.eos_token_id].tolist() for row in rows)
        return [self.tokeniser.decode(t, clean_up_tokenization_spaces=False).strip() for t in texts]

    def _first_logits(self, batch: Batch) -> Output:
        start = self._prompt([self.settings.decoder_start_token_id], batch)
        logits = self._step(start, self.model.get_encoder()(batch.inputs), None).logits[:, -1]
        return Output(logits.float(), finite_rows(logits))

    def _greedy_tokens(self, batch: Batch) -> Output:
        """(pieces, steps), with the end token in every step after a piece's last word.

        It does not call `generate`, whose shared settings are not safe between threads.
        """
        settings, end = self.settings, self.settings.eos_token_id
        english = self.languages.get("<|en|>")
        task = [english, settings.task_to_id["transcribe"]] if english else []
        prompt = [settings.decoder_start_token_id, *task, settings.no_timestamps_token_id]
        suppressed = [token for token in settings.suppress_tokens or () if token <= end]
        banned = torch.tensor(suppressed, dtype=torch.long, device=self.device)
        limits = 5 + _TOKENS_A_SECOND * batch.samples // RATE
        ended = torch.zeros_like(limits, dtype=torch.bool)
        finite = torch.ones_like(ended)
        encoded, past = self.model.get_encoder()(batch.inputs), None
        tokens = self._prompt(prompt, batch)
        steps: list[torch.Tensor] = []
        while not ended.all():
            output = self._step(tokens, encoded, past)
            logits = output.logits[:, -1, : end + 1].float()
            finite &= ended | finite_rows(logits)
            best = logits.index_fill_(1, banned, -torch.inf).argmax(dim=1).masked_fill_(ended, end)
            steps.append(best)
            ended = (best == end) | (limits <= len(steps)) | ~finite
            tokens, past = best[:, None], output.cache
        return Output(torch.stack(steps, dim=1), finite)

    def _prompt(self, tokens: list[int], batch: Batch) -> torch.Tensor:
        return torch.tensor([tokens] * len(batch.inputs), device=self.device)

    def _step(self, tokens: torch.Tensor, encoded: Any, past: Any) -> Any:
        return self.model(
            decoder_input_ids=tokens, encoder_outputs=encoded, cache=past, use_cache=True
        )
