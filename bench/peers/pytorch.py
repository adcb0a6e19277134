"""The PyTorch backend of `buntai bench`."""

import copy
import math
import random
import time
from collections.abc import Iterable, Iterator

import torch
from safetensors.torch import load_file

from serve import serve_requests
from torch_threads import configure_threads
from yasuno import YasunoTransformer, pad_batch

TokenIds = list[list[int]]
Batch = list[torch.Tensor]

trained_model: YasunoTransformer


def start(threads: int) -> str:
    configure_threads(threads)
    return torch.__version__


def create_model_and_optimizer(
    config: dict, weights_path: str, device: str, dropout: float, learning_rate: float
) -> tuple[YasunoTransformer, torch.optim.Adam]:
    torch.manual_seed(0)
    model = YasunoTransformer(
        source_vocabulary_size=config["sourceVocabularySize"],
        target_vocabulary_size=config["targetVocabularySize"],
        hidden_size=config["hiddenSize"],
        head_count=config["headCount"],
        feed_forward_size=config["feedForwardSize"],
        encoder_layer_count=config["encoderLayerCount"],
        decoder_layer_count=config["decoderLayerCount"],
        dropout=dropout,
    )
    model.load_buntai_weights(load_file(weights_path)).to(device)
    return model, torch.optim.Adam(model.parameters(), learning_rate, fused=True)


def run_batches(
    model: YasunoTransformer, batches: Iterable[Batch], optimizer: torch.optim.Adam | None = None
) -> float:
    """Returns the mean loss per token. With an `optimizer`, also takes one step for each batch."""
    model.train(optimizer is not None)
    loss_sum, token_count = 0, 0
    for sources, targets in batches:
        with torch.set_grad_enabled(model.training):
            _, loss = model(sources, targets)
        if optimizer:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss_sum += loss.detach() * targets.count_nonzero()
        token_count += targets.count_nonzero()
    return (loss_sum / token_count).item()


def train(
    batches: list[list[TokenIds]], warmup_batch_count: int, device: str, **model_options
) -> dict:
    model, optimizer = create_model_and_optimizer(device=device, **model_options)
    tensors = [[pad_batch(rows, device) for rows in batch] for batch in batches]
    run_batches(model, tensors[:warmup_batch_count], optimizer)
    start_time = time.perf_counter()
    loss = run_batches(model, tensors, optimizer)
    return {"seconds": time.perf_counter() - start_time, "loss": loss}


def train_to_convergence(
    pairs: list[TokenIds], valid: list[TokenIds], schedule: dict, device: str, **model_options
) -> dict:
    """Trains as in the thesis: shuffled batches, with early stopping on the validation loss."""
    global trained_model
    trained_model, optimizer = create_model_and_optimizer(device=device, **model_options)
    batch_size, remaining_steps = schedule["batchSize"], schedule.get("maxSteps", math.inf)
    examples, valid_examples = list(zip(*pairs)), list(zip(*valid))
    random_generator = random.Random(0)

    def iterate_batches(split: list) -> Iterator[Batch]:
        for offset in range(0, len(split), batch_size):
            yield [pad_batch(rows, device) for rows in zip(*split[offset : offset + batch_size])]

    start_time = time.perf_counter()
    best_loss, best_epoch, best_state = math.inf, 0, None
    for epoch in range(1, schedule["maxEpochs"] + 1):
        random_generator.shuffle(examples)
        step_count = min(math.ceil(len(examples) / batch_size), remaining_steps)
        remaining_steps -= step_count
        run_batches(trained_model, iterate_batches(examples[: step_count * batch_size]), optimizer)
        loss = run_batches(trained_model, iterate_batches(valid_examples))
        if loss < best_loss:
            best_loss, best_epoch, best_state = (
                loss,
                epoch,
                copy.deepcopy(trained_model.state_dict()),
            )
        if epoch - best_epoch >= schedule["maxEpochsWithoutImprovement"] or remaining_steps == 0:
            break
    trained_model.load_state_dict(best_state)
    return {"seconds": time.perf_counter() - start_time, "epochs": epoch}


def decode_greedy(sources: TokenIds) -> TokenIds:
    """Decodes `sources` with the model that `train_to_convergence` trained."""
    trained_model.eval()
    return [trained_model.decode_greedy(source) for source in sources]


if __name__ == "__main__":
    serve_requests(start, train, train_to_convergence, decode_greedy)
