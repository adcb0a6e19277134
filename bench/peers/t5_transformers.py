"""The transformers backend of `buntai bench`."""

import os
import time

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

# Imported by name, so that these lazy modules load before the idle memory is measured.
from transformers import AutoTokenizer, T5ForConditionalGeneration

from serve import serve_requests, time_calls
from torch_threads import configure_threads

PAD_ID, IGNORE_INDEX = 0, -100
# The number of sources in a batch. Sources are sorted by length before batching.
GREEDY_BATCH_SIZE, BEAM_BATCH_SIZE, GPU_BATCH_SIZE = 64, 32, 1024
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}

loaded: tuple[T5ForConditionalGeneration, transformers.PreTrainedTokenizerBase, str]


def start(threads: int) -> str:
    configure_threads(threads)
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    transformers.logging.set_verbosity_error()
    return transformers.__version__


def load_model(model_directory: str, device: str) -> T5ForConditionalGeneration:
    return T5ForConditionalGeneration.from_pretrained(model_directory, dropout_rate=0.0).to(device)


def pad_batch(rows, padding_value, device):
    return pad_sequence([torch.tensor(row) for row in rows], True, padding_value).to(device)


def build_inputs(sources, device):
    ids = pad_batch(sources, PAD_ID, device)
    return {"input_ids": ids, "attention_mask": (ids != PAD_ID).long()}


def train(
    model_directory,
    device,
    use_bf16,
    learning_rates,
    weight_decay,
    max_gradient_norm,
    batches,
    warmup_batch_count,
):
    model = load_model(model_directory, device).train()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=weight_decay, fused=True)
    learning_rates = iter(learning_rates)

    def run_steps(batches):
        loss_sum, token_count = 0, 0
        for sources, targets in batches:
            optimizer.zero_grad()
            with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=use_bf16):
                labels = pad_batch(targets, IGNORE_INDEX, device)
                loss = model(**build_inputs(sources, device), labels=labels, use_cache=False).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), max_gradient_norm)
            optimizer.param_groups[0]["lr"] = next(learning_rates)
            optimizer.step()
            batch_token_count = sum(map(len, targets))
            loss_sum, token_count = (
                loss_sum + loss.detach() * batch_token_count,
                token_count + batch_token_count,
            )
        return (loss_sum / token_count).item()

    run_steps(batches[:warmup_batch_count])
    start_time = time.perf_counter()
    loss = run_steps(batches)
    return {"seconds": time.perf_counter() - start_time, "loss": loss}


def load(model_directory: str, device: str, precision: str, prefix: str = "", **_) -> None:
    global loaded
    model = load_model(model_directory, device).to(DTYPES[precision]).eval()
    loaded = model, AutoTokenizer.from_pretrained(model_directory), prefix


@torch.inference_mode()
def rewrite(sources: list[str], call_size: int, search: dict) -> dict:
    model, tokenizer, prefix = loaded
    generation_options = {"num_beams": search["beams"], "max_new_tokens": search["maxTokens"]}
    batch_size = GREEDY_BATCH_SIZE if search["beams"] == 1 else BEAM_BATCH_SIZE
    if model.device.type == "cuda":
        batch_size = GPU_BATCH_SIZE

    def rewrite_texts(texts: list[str]) -> list[str]:
        rows = tokenizer([prefix + text for text in texts]).input_ids
        order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
        outputs = {}
        for offset in range(0, len(order), batch_size):
            indices = order[offset : offset + batch_size]
            batch = build_inputs([rows[index] for index in indices], model.device)
            output_ids = model.generate(**batch, **generation_options)
            outputs.update(
                zip(indices, tokenizer.batch_decode(output_ids.cpu(), skip_special_tokens=True))
            )
        return [outputs[index] for index in range(len(rows))]

    return time_calls(rewrite_texts, sources, call_size)


if __name__ == "__main__":
    serve_requests(start, train, load, rewrite)
