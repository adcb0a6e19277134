"""Records one tiny T5 in every checkpoint format that buntai reads, into ../fixtures/t5/forms/.

Needs torch, safetensors and transformers 5. `values.json` contains the digests of the weights.
"""

import hashlib
import json
import shutil
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import torch
import transformers
from safetensors.torch import save_file

from buntai_names import under_buntai_names

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "fixtures" / "t5" / "forms"
SIZES = dict(vocab_size=7, d_model=4, num_heads=2, d_kv=3, d_ff=5, num_layers=1)
BUCKETS = dict(relative_attention_num_buckets=4, relative_attention_max_distance=6)
T5_V1_1 = dict(feed_forward_proj="gated-gelu", tie_word_embeddings=False)
digests = {}


def build_model(model_type="t5", separate_head=False, **settings):
    torch.manual_seed(1)
    config = transformers.AutoConfig.for_model(model_type, **SIZES, **BUCKETS, **settings)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if separate_head:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    return model


def create_fixture(name, model):
    """Creates the directory `name`, and records the SHA-256 of the model's weights as float32."""
    digest = hashlib.sha256()
    for _, tensor in sorted(under_buntai_names(dict(model.named_parameters())).items()):
        digest.update(tensor.float().contiguous().numpy().tobytes())
    digests[name] = digest.hexdigest()
    model.config.save_pretrained(OUTPUT_DIRECTORY / name)
    return OUTPUT_DIRECTORY / name


def save_bin(name, model, state, **options):
    torch.save(state, create_fixture(name, model) / "pytorch_model.bin", **options)


def build_strided_state(model):
    """Returns the parameters as transposed, strided views at offsets into one storage."""
    storage = torch.zeros(3 * sum(parameter.numel() for parameter in model.parameters()))
    state, start = {}, 1
    for name, parameter in model.named_parameters():
        end = start + 2 * parameter.numel()
        view = storage[start:end:2].view(parameter.shape[::-1]).t()
        state[name], start = torch.nn.Parameter(view.copy_(parameter.detach())), end
    return state


def save_zip64(name, model):
    with tempfile.TemporaryFile() as archive:
        torch.save(model.state_dict(), archive)
        path = create_fixture(name, model) / "pytorch_model.bin"
        # With ZIP64_LIMIT = 0, every size and offset uses the ZIP64 fields, as above 4 GiB.
        with zipfile.ZipFile(archive) as source, mock.patch("zipfile.ZIP64_LIMIT", 0):
            with zipfile.ZipFile(path, "w") as target:
                for entry in source.namelist():
                    target.writestr(zipfile.ZipInfo(entry), source.read(entry))
    assert torch.equal(torch.load(path)["shared.weight"], model.shared.weight)


def save_bin_shards(name, model):
    directory, state = create_fixture(name, model), model.state_dict()
    shards = {key: f"pytorch_model-0000{1 + key.startswith('d')}-of-00002.bin" for key in state}
    for shard in set(shards.values()):
        torch.save({key: state[key] for key in state if shards[key] == shard}, directory / shard)
    (directory / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shards}))


shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)
for name, model, options in [
    ("v5-t5-1.0", build_model(), {}),
    ("v5-t5-1.1", build_model(separate_head=True, **T5_V1_1), {}),
    ("v5-mt5", build_model("mt5", separate_head=True), {}),
    ("safetensors-shards", build_model(), dict(max_shard_size=800)),
    ("safetensors-bf16", build_model().bfloat16(), {}),
]:
    model.save_pretrained(create_fixture(name, model), **options)

model = build_model().half()
edge_values = [0.0, -0.0, 6e-8, -3e-5, 65504.0, float("inf"), float("-inf")]
model.shared.weight.data[:, 0] = torch.tensor(edge_values)
copies = {key: tensor.clone() for key, tensor in model.state_dict().items()}
save_file(copies, create_fixture("safetensors-f16-copies", model) / "model.safetensors")

model = build_model()
unused_tensors = {
    "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight": torch.ones(4, 2),
    "steps": torch.tensor(7),
}
save_bin("zip", model, model.state_dict() | unused_tensors)
save_bin("zip-scattered", model, build_strided_state(model))
save_bin("legacy", model, model.state_dict(), _use_new_zipfile_serialization=False)
save_zip64("zip64-f64", build_model().double())
save_bin_shards("zip-shards-bf16", build_model().bfloat16())
(OUTPUT_DIRECTORY / "values.json").write_text(json.dumps(digests, indent=2) + "\n")
