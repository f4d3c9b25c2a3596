"""The networks of timm and Transformers, from their hub or from a folder."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import nn
from torch.nn.functional import interpolate

from .._errors import InputError, needs_extra
from .items import Features

Preparation = Callable[[Features], Features]
# The deviation of the pixels of usual photographs, on a scale of 0 to 1.
USUAL_DEVIATION = 0.226
# A convolutional network halves an image five times, so smaller images are enlarged to this side.
SMALLEST_SIDE = 64


def library(name: str) -> Any:
    with needs_extra(name):
        return importlib.import_module(name)


def quiet_transformers() -> Any:
    """Import Transformers, without its reports of the layers that a new task replaces."""
    transformers = library("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextlib.contextmanager
def loading(kind: str) -> Iterator[None]:
    """Turn the libraries' many errors about an unknown or unreachable model into one message."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"cannot load the model {kind}: {reason}") from None


@dataclass(frozen=True)
class ImageInput:
    """The images that a network was trained on. `side` is None if it takes any size."""

    channels: int
    side: int | None
    mean: Sequence[float]
    deviation: Sequence[float]

    def normalised(self, pixels: torch.Tensor) -> torch.Tensor:
        mean, deviation = (pixels.new_tensor(x).view(-1, 1, 1) for x in (self.mean, self.deviation))
        return (pixels - mean) / deviation

    def preparation(self, kind: str, shape: Sequence[int], is_external: bool) -> Preparation:
        """Fit images to the network. Those of the engine are standardised, and are rescaled too."""
        if is_external and not shape:
            return lambda batch: batch
        if len(shape) != 3:
            cure = (
                "give each as channels x height x width"
                if is_external
                else "if they are pixels, give data.shape"
            )
            raise InputError(f"{kind} takes images, but these rows have the shape {shape}; {cure}")
        if shape[0] not in (1, self.channels):
            raise InputError(
                f"{kind} takes {self.channels} channels, and these images have {shape[0]}"
            )
        factor = 1 if is_external else USUAL_DEVIATION / self.deviation[0]

        def prepare(images: torch.Tensor) -> torch.Tensor:
            enlargement = max(1, SMALLEST_SIDE / min(images.shape[2:]))
            size = tuple(self.side or round(length * enlargement) for length in images.shape[2:])
            if images.shape[2:] != size:
                images = interpolate(images, size, mode="bilinear", antialias=True)
            return images.expand(-1, self.channels, -1, -1) * factor

        return prepare


class Network(Protocol):
    def make(self) -> nn.Module: ...

    def image_input(self) -> ImageInput | None:
        """Return None for a network of text."""

    def text_preparation(self, is_external: bool) -> Preparation:
        raise NotImplementedError


class TimmNetwork(Network):
    def __init__(self, name: str, outputs: int) -> None:
        self._kind, self._outputs = f"timm:{name}", outputs
        self._name = f"local-dir:{name}" if Path(name).is_dir() else name.removeprefix("timm/")
        if "/" in self._name and ":" not in self._name:
            self._name = f"hf-hub:{name}"

    def make(self, pretrained: bool = True) -> nn.Module:
        with loading(self._kind):
            return library("timm").create_model(self._name, pretrained, num_classes=self._outputs)

    def image_input(self) -> ImageInput:
        with torch.device("meta"):
            config: Any = self.make(pretrained=False).pretrained_cfg
        channels, side, _ = config["input_size"]
        fixed_side = side if config.get("fixed_input_size") else None
        return ImageInput(channels, fixed_side, config["mean"], config["std"])


class TransformersNetwork(Network):
    """A classifier of images or of text, or with 0 outputs a causal language model.

    A folder that has a config.json and no weights gives a model with random weights.
    """

    def __init__(self, name: str, outputs: int) -> None:
        self._name, self._outputs = name, outputs
        self._library = quiet_transformers()
        with loading(f"hf:{name}"):
            labels = {"num_labels": outputs} if outputs else {}
            self._config = self._library.AutoConfig.from_pretrained(name, **labels)
        self._takes_images = (
            type(self._config) in self._library.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING
        )

    def is_causal(self) -> bool:
        """Return whether the model continues text. Masked models have a causal class too."""
        kind = type(self._config)
        masked = kind in self._library.MODEL_FOR_MASKED_LM_MAPPING
        return kind in self._library.MODEL_FOR_CAUSAL_LM_MAPPING and not masked

    @property
    def config(self) -> Any:
        return self._config

    def make(self) -> nn.Module:
        task = "ImageClassification" if self._takes_images else "SequenceClassification"
        auto = getattr(self._library, "AutoModelFor" + (task if self._outputs else "CausalLM"))
        folder = Path(self._name)
        with loading(f"hf:{self._name}"):
            if folder.is_dir() and not any(
                f.suffix in (".safetensors", ".bin") for f in folder.iterdir()
            ):
                return auto.from_config(self._config)
            return auto.from_pretrained(
                self._name, config=self._config, ignore_mismatched_sizes=True
            )

    def image_input(self) -> ImageInput | None:
        if not self._takes_images:
            return None
        usual = {"image_mean": [0.45], "image_std": [USUAL_DEVIATION]}
        with contextlib.suppress(OSError):
            usual |= self._library.ImageProcessingMixin.get_image_processor_dict(self._name)[0]
        side = getattr(self._config, "image_size", None)
        crop: Any = usual.get("crop_size")
        if side and crop:
            side = crop["height"] if isinstance(crop, dict) else crop
        channels = getattr(self._config, "num_channels", 3)
        return ImageInput(channels, side, usual["image_mean"], usual["image_std"])

    def text_preparation(self, is_external: bool) -> Preparation:
        if not is_external:
            raise InputError(f"hf:{self._name} takes text, and the rows have none; see data.text")
        return self._tokenized

    def _tokenized(self, batch: Features) -> Features:
        texts = batch.get("text") if isinstance(batch, dict) and "input_ids" not in batch else batch
        if not isinstance(texts, list):
            return batch
        if not hasattr(self, "_tokenizer"):
            with loading(f"hf:{self._name}"):
                self._tokenizer = self._library.AutoTokenizer.from_pretrained(self._name)
            if self._tokenizer.pad_token is None:
                raise InputError(
                    f"hf:{self._name} cannot classify texts, since it has no padding token"
                )
        most = min(self._tokenizer.model_max_length, 512)
        return dict(
            self._tokenizer(
                texts, padding=True, truncation=True, max_length=most, return_tensors="pt"
            )
        )


FAMILIES: dict[str, Callable[[str, int], Network]] = {
    "timm": TimmNetwork,
    "hf": TransformersNetwork,
}


def tokenizer_of(config: Any) -> tuple[Callable[[list[str]], list[list[int]]], bool]:
    """Return the tokenizer of a language model, and whether that is its own.

    A model without one, such as a folder with only a config.json, reads the bytes of UTF-8.
    """
    name = config.name_or_path
    if not name or (Path(name).is_dir() and not any(Path(name).glob("tokenizer*"))):
        if config.vocab_size < 256:
            raise InputError(
                "a language model without a tokenizer reads bytes, so needs 256 tokens"
            )
        return lambda texts: [list(text.encode(errors="replace")) for text in texts], False
    with loading(f"hf:{name}"):
        tokenizer = library("transformers").AutoTokenizer.from_pretrained(name)
    end = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]

    def tokenize(texts: list[str]) -> list[list[int]]:
        valid = [text.encode(errors="replace").decode() for text in texts]
        return [
            ids + end
            for ids in tokenizer(valid, add_special_tokens=False, verbose=False)["input_ids"]
        ]

    return tokenize, True
