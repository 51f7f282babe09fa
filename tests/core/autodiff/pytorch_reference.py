"""Writes pytorch_reference.inc: what PyTorch makes of each case in operations_test.cc.

A case takes its tensors in turn from one array whose entry i is 0.6 sin(1.7 i^2 + 0.3). Its
outputs are kept, with the gradient of their sum when output j is weighted by cos(j).
"""

import textwrap
from pathlib import Path

import torch
from torch import nn
from torch.func import functional_call
from torch.nn import functional as f

torch.set_default_dtype(torch.float64)
LABELS = torch.tensor([2, 0, 4])
WEIGHTS = torch.tensor([0.5, 1, 2])
LENGTHS = [3, 1, 9]


class Source:
    def __init__(self):
        self.values = (0.6 * torch.sin(1.7 * torch.arange(5000.0) ** 2 + 0.3)).requires_grad_()
        self.used = 0

    def __call__(self, rows, columns):
        self.used += rows * columns
        return self.values[self.used - rows * columns : self.used].view(rows, columns)


def images(take, height, width, channels):
    return take(2 * height * width, channels).view(2, height, width, channels).permute(0, 3, 1, 2)


def convolution(take, extent, size, stride, padding):
    x = images(take, *extent, 2)
    filters = take(size[0] * size[1] * 2, 3).view(*size, 2, 3).permute(3, 2, 0, 1)
    return f.conv2d(x, filters, take(1, 3)[0], stride, padding).permute(0, 2, 3, 1)


def dense(take, activation):
    return activation(take(3, 4) @ take(4, 5) + take(1, 5))


def attention(take, causal, key_lengths):
    queries = take(sum(LENGTHS), 4).split(LENGTHS)
    memory = take(sum(key_lengths), 8).split(key_lengths)
    results = []
    for q, kv in zip(queries, memory, strict=True):
        heads = [x.view(-1, 2, 2).transpose(0, 1) for x in (q, kv[:, :4], kv[:, 4:])]
        attended = f.scaled_dot_product_attention(*heads, is_causal=causal)
        results.append(attended.transpose(0, 1).reshape(-1, 4))
    return torch.cat(results)


def padded(tokens, lengths):
    batch = nn.utils.rnn.pad_sequence(list(tokens.split(lengths)), batch_first=True)
    return batch, torch.arange(batch.shape[1]) >= torch.tensor(lengths)[:, None]


def block(take, crosses):
    """PyTorch's own pre-norm layers, on sequences that are padded and masked."""
    x, hidden = padded(take(sum(LENGTHS), 4), LENGTHS)
    other, other_hidden = padded(take(8, 4), [2, 5, 1]) if crosses else (None, None)
    state = {}

    def linear(name, inputs, outputs):
        state[name + "weight"], state[name + "bias"] = take(inputs, outputs).T, take(1, outputs)[0]

    def norm(number):
        state[f"norm{number}.weight"], state[f"norm{number}.bias"] = take(1, 4)[0], take(1, 4)[0]

    norm(1)
    linear("self_attn.in_proj_", 4, 12)
    linear("self_attn.out_proj.", 4, 4)
    if crosses:
        norm(2)
        linear("q", 4, 4)
        linear("kv", 4, 8)
        for part in ("weight", "bias"):
            joined = torch.cat([state.pop("q" + part), state.pop("kv" + part)])
            state["multihead_attn.in_proj_" + part] = joined
        linear("multihead_attn.out_proj.", 4, 4)
    norm(3 if crosses else 2)
    linear("linear1.", 4, 6)
    linear("linear2.", 6, 4)
    kind = nn.TransformerDecoderLayer if crosses else nn.TransformerEncoderLayer
    layer = kind(4, 2, 6, 0, nn.GELU("tanh"), batch_first=True, norm_first=True)
    if crosses:
        masks = {
            "tgt_mask": torch.ones(9, 9, dtype=torch.bool).triu(1),
            "tgt_key_padding_mask": hidden,
            "memory_key_padding_mask": other_hidden,
        }
        y = functional_call(layer, state, (x, other), masks)
    else:
        y = functional_call(layer, state, x, {"src_key_padding_mask": hidden})
    return f.layer_norm(y[~hidden], [4], take(1, 4)[0], take(1, 4)[0])


def contrastive(take):
    units = f.normalize(take(6, 5))
    scores = (units @ units.T / 0.3).masked_fill(torch.eye(6, dtype=torch.bool), -torch.inf)
    return f.cross_entropy(scores, torch.arange(6) ^ 1, reduction="sum")


def divergence(take):
    means, logs = take(3, 4).chunk(2, dim=1)
    normal = torch.distributions.Normal
    each = torch.distributions.kl_divergence(normal(means, (logs / 2).exp()), normal(0, 1))
    return each.sum(1) @ WEIGHTS


def deviance(take):
    variances = take(3, 2).exp()
    errors = torch.arange(6.0).view(3, 2) / 4
    return 2 * f.gaussian_nll_loss(errors, 0 * errors, variances, reduction="none").sum(1) @ WEIGHTS


CASES = {
    "dense": lambda t: dense(t, lambda z: z),
    "relu": lambda t: dense(t, f.relu),
    "gelu": lambda t: dense(t, lambda z: f.gelu(z, approximate="tanh")),
    "silu": lambda t: dense(t, f.silu),
    "tanh": lambda t: dense(t, torch.tanh),
    "sigmoid": lambda t: dense(t, torch.sigmoid),
    "exp": lambda t: t(3, 3).exp(),
    "product": lambda t: t(2, 3) @ t(3, 2),
    "convolution": lambda t: convolution(t, (4, 5), (3, 3), (1, 1), (1, 1)),
    "strided_convolution": lambda t: convolution(t, (6, 5), (3, 2), (2, 3), (0, 1)),
    "convolution_1d": lambda t: convolution(t, (1, 9), (1, 5), (1, 2), (0, 2)),
    "max_pool": lambda t: f.max_pool2d(images(t, 4, 5, 2), 2).permute(0, 2, 3, 1),
    "mean_pool": lambda t: f.avg_pool2d(images(t, 3, 6, 2), (2, 3)).permute(0, 2, 3, 1),
    "upsample": lambda t: f.interpolate(images(t, 2, 3, 2), (4, 7)).permute(0, 2, 3, 1),
    "layer_norm": lambda t: f.layer_norm(t(3, 11), [11], t(1, 11)[0], t(1, 11)[0]),
    "embedding": lambda t: f.embedding(torch.tensor([3, 0, 3]), t(4, 3)),
    "add": lambda t: t(2, 5) - 0.5 * t(2, 5),
    "add_to_groups": lambda t: t(6, 3) + t(2, 3).repeat_interleave(3, 0),
    "multiply": lambda t: 3 * t(2, 5) * t(2, 5),
    "columns": lambda t: torch.cat([t(2, 5)[:, 1:3], t(2, 3)], 1),
    "rows": lambda t: torch.stack([r.mean(0) for r in torch.cat([t(2, 3), t(3, 3)]).split([4, 1])]),
    "causal_attention": lambda t: attention(t, True, LENGTHS),
    "cross_attention": lambda t: attention(t, False, [2, 5, 1]),
    "encoder_block": lambda t: block(t, False),
    "decoder_block": lambda t: block(t, True),
    "cross_entropy": lambda t: f.cross_entropy(t(3, 5), LABELS, reduction="none") @ WEIGHTS,
    "squared_error": lambda t: ((t(3, 2) - torch.arange(6).view(3, 2) / 4) ** 2).sum(1) @ WEIGHTS,
    "deviance": deviance,
    "divergence": divergence,
    "contrastive": contrastive,
}


def listed(numbers):
    return textwrap.fill(", ".join(f"{x:.9g}" for x in numbers.tolist()), 100)


lines = [f"// Written by pytorch_reference.py with PyTorch {torch.__version__.split('+')[0]}."]
for name, case in CASES.items():
    source = Source()
    outputs = case(source).flatten()
    (outputs @ torch.arange(len(outputs), dtype=torch.float64).cos()).backward()
    gradient = source.values.grad[: source.used]
    lines.append(f'{{"{name}", {{{{\n{listed(outputs)}\n}}, {{\n{listed(gradient)}\n}}}}}},')
Path(__file__).with_suffix(".inc").write_text("\n".join(lines) + "\n")
