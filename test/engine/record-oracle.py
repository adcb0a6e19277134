"""Records the outputs of torch.nn.Transformer in fixtures/. Needs torch and transformers."""

import copy
import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers.optimization import Adafactor

TEST_DIRECTORY = Path(__file__).parent
sys.path.insert(0, str(TEST_DIRECTORY.parent.parent / "bench" / "peers"))
from yasuno import EOS_ID, BOS_ID, YasunoTransformer, pad_batch  # noqa: E402

# No size is a multiple of the SIMD width, so every kernel runs its partial tiles.
CONFIG = {
    "family": "transformer",
    "width": 18,
    "heads": 3,
    "feedForward": 21,
    "encoderLayers": 2,
    "decoderLayers": 2,
    "sourceIds": 23,
    "targetIds": 71,
}
LEARNING_RATE = 0.01


def generate_sequences(lengths, vocabulary_size):
    return [torch.randint(3, vocabulary_size, (length,)).tolist() + [EOS_ID] for length in lengths]


def save_tensors(name, tensors):
    save_file(
        {key: tensor.clone() for key, tensor in tensors.items()}, TEST_DIRECTORY / "fixtures" / name
    )


torch.manual_seed(0)
model = YasunoTransformer(
    source_vocabulary_size=CONFIG["sourceIds"],
    target_vocabulary_size=CONFIG["targetIds"],
    hidden_size=CONFIG["width"],
    head_count=CONFIG["heads"],
    feed_forward_size=CONFIG["feedForward"],
    encoder_layer_count=CONFIG["encoderLayers"],
    decoder_layer_count=CONFIG["decoderLayers"],
    dropout=0,
)
for parameter in model.parameters():
    # Perturb biases and norms too: their constant initial values would hide swapped tensors.
    parameter.data += 0.1 * torch.randn_like(parameter)
model.source_embedding.weight.data *= 0.2
model.target_embedding.weight.data *= 0.2
save_tensors("weights.safetensors", model.get_buntai_views())

sources = generate_sequences([5, 0, 19, 2, 35, 7], CONFIG["sourceIds"])
targets = generate_sequences([3, 4, 21, 0, 17, 7], CONFIG["targetIds"])
greedy = [model.eval().decode_greedy(source) for source in sources]

batch = pad_batch(sources), pad_batch(targets)
logits, loss = model.train()(*batch)
loss.backward()
gradients = model.get_buntai_views(lambda parameter: parameter.grad)
save_tensors("results.safetensors", {**gradients, "logits": logits.detach()[batch[1] != BOS_ID]})


def run_steps(model, create_optimizer, max_norm=float("inf")):
    # Split the weights as buntai does, because some optimizers compute per-tensor statistics.
    views = model.get_buntai_views(lambda parameter: parameter.data)
    optimizer = create_optimizer(list(views.values()))
    losses = []
    for _ in range(8):
        model.zero_grad()
        _, loss = model(*batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        for name, gradient in model.get_buntai_views(lambda parameter: parameter.grad).items():
            views[name].grad = gradient
        optimizer.step()
        losses.append(loss.item())
    return losses


def create_adamw(parameters):
    return torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=0.5)


def create_adafactor(parameters):
    fixed_rate = {"scale_parameter": False, "relative_step": False}
    return Adafactor(parameters, LEARNING_RATE, weight_decay=0.5, **fixed_rate)


def create_scaled_adam(parameters):
    scales = [
        (parameter, parameter.detach().square().mean().sqrt().item()) for parameter in parameters
    ]
    return torch.optim.Adam(
        [{"params": [parameter], "lr": LEARNING_RATE * rms} for parameter, rms in scales]
    )


optimizers = []
for options, create_optimizer in [
    ({"weightDecay": 0.5, "maxGradientNorm": 0.9}, create_adamw),
    ({"weightDecay": 0.5, "maxGradientNorm": 0.9, "optimizer": "adafactor"}, create_adafactor),
    ({"maxGradientNorm": 0.9, "relativeRates": True}, create_scaled_adam),
]:
    optimizer_losses = run_steps(copy.deepcopy(model), create_optimizer, options["maxGradientNorm"])
    optimizers.append({"options": options, "losses": optimizer_losses})

losses = run_steps(model, lambda weights: torch.optim.Adam(weights, LEARNING_RATE))
trained_greedy = [model.eval().decode_greedy(source) for source in sources]

record = {
    "recordedBy": f"test/engine/record-oracle.py with torch {torch.__version__}",
    "config": CONFIG,
    "sources": sources,
    "targets": targets,
    "greedy": greedy,
    "learningRate": LEARNING_RATE,
    "losses": losses,
    "optimizers": optimizers,
    "trainedGreedy": trained_greedy,
}
(TEST_DIRECTORY / "fixtures" / "oracle.json").write_text(json.dumps(record) + "\n")
