"""Frozen pretrained networks that turn texts or images into features: the engine's Encoder."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._errors import InputError
from .encoder_choice import split_name
from .pretrained import library, loading, quiet_transformers

# A text is cut off after this many tokens.
MOST_TOKENS = 256
TOKENS_IN_A_BATCH = 4096


class Encoder:
    """`name` has its revision. An image is preprocessed at once, since it may be large."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._name, self._device = name, device
        self._family, self._place, revision = split_name(name)
        self._revision = None if self._place.startswith("/") else revision
        self._texts: list[str] = []
        self._images: list[torch.Tensor] = []
        with loading(name):
            if self._family == "timm":
                source = (
                    f"hf-hub:{self._place}@{revision}"
                    if self._revision
                    else f"local-dir:{self._place}"
                )
                model = library("timm").create_model(source, pretrained=True, num_classes=0)
            else:
                model = self._pretrained(quiet_transformers().AutoModel)
        self._model = model.to(device, torch.float32).eval()

    def add_text(self, text: bytes) -> None:
        self._texts.append(text.decode(errors="replace"))

    def add_image(self, pixels: Any, shape: Sequence[int]) -> None:
        if len(shape) == 3 and shape[2] != 3:
            raise InputError(
                f"an encoder takes grey or colour images, and these have {shape[2]} channels"
            )
        picture = library("PIL.Image").fromarray(np.asarray(pixels).reshape(shape))
        self._images.append(self._preprocess(picture.convert("RGB")))

    def take_features(self) -> list[float]:
        texts, images, self._texts, self._images = self._texts, self._images, [], []
        if not texts and not images:
            return []
        with torch.inference_mode():
            features = self._of_texts(texts) if texts else self._of_images(images)
        return features.flatten().tolist()

    def _pretrained(self, auto: Any) -> Any:
        return auto.from_pretrained(self._place, revision=self._revision)

    @functools.cached_property
    def _preprocess(self) -> Callable[[Any], torch.Tensor]:
        if self._family == "timm":
            data = library("timm").data
            return data.create_transform(**data.resolve_model_data_config(self._model))
        if self._model.main_input_name == "input_ids" and not hasattr(self._model, "vision_model"):
            raise InputError(f"the encoder {self._name} takes text, and the rows are images")
        with loading(self._name):
            processor = self._pretrained(quiet_transformers().AutoImageProcessor)
        return lambda picture: processor(picture, return_tensors="pt")["pixel_values"][0]

    @functools.cached_property
    def _tokenizer(self) -> Any:
        if getattr(self._model, "main_input_name", "") != "input_ids":
            raise InputError(f"the encoder {self._name} takes images, and the rows are text")
        with loading(self._name):
            tokenizer = self._pretrained(quiet_transformers().AutoTokenizer)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        tokenizer.padding_side = "right"
        return tokenizer

    def _of_images(self, images: list[torch.Tensor]) -> torch.Tensor:
        """Return the class token if the network has one, and otherwise the mean over positions."""
        model = getattr(self._model, "vision_model", self._model)
        has_class_token = any(
            "cls_token" in name or "class_embedding" in name for name, _ in model.named_parameters()
        )
        parts = []
        for batch in torch.stack(images).to(self._device).split(8):
            if self._family == "timm":
                parts.append(model(batch))
            elif (hidden := model(batch).last_hidden_state).ndim == 4:
                parts.append(hidden.mean((2, 3)))
            else:
                parts.append(hidden[:, 0] if has_class_token else hidden.mean(1))
        return torch.cat(parts)

    def _of_texts(self, texts: list[str]) -> torch.Tensor:
        """Return the mean over each text's tokens."""
        tokenizer = self._tokenizer
        model = getattr(self._model, "text_model", self._model)
        if self._model.config.is_encoder_decoder:
            model = model.get_encoder()
        # The E5 models were trained with this prefix.
        prefix = "query: " if "e5-" in self._place.rpartition("/")[2] else ""
        most = min(
            MOST_TOKENS,
            tokenizer.model_max_length,
            getattr(model.config, "max_position_embeddings", MOST_TOKENS),
        )
        tokens = tokenizer(
            [prefix + (text or " ") for text in texts],
            padding=True,
            truncation=True,
            max_length=most,
            return_tensors="pt",
        )
        rows = TOKENS_IN_A_BATCH // tokens["input_ids"].shape[1]
        parts = []
        for ids, mask in zip(
            *(tokens[name].to(self._device).split(rows) for name in ("input_ids", "attention_mask"))
        ):
            hidden = model(input_ids=ids, attention_mask=mask).last_hidden_state
            parts.append((hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1))
        return torch.cat(parts)
