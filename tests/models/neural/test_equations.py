"""Each of the papers' equations on a tiny example, against NumPy. The numbers are the papers'."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax
from sklearn.metrics.pairwise import cosine_similarity

from kgrec.arrays.rows import Rows
from kgrec.models.neural import sequences
from kgrec.models.neural.layers import Match, Rivals, Sparse
from kgrec.models.neural.lsgnn import LsgnnOptions
from kgrec.models.neural.lsgnn_network import LsgnnNetwork, UsageGraph, WordReader
from kgrec.models.neural.lsgnn_training import PENALTY, bpr_loss
from kgrec.models.neural.portable import Portable
from kgrec.models.neural.tgdl import TgdlOptions
from kgrec.models.neural.tgdl_network import CoOccurrence, Reader, SimilarityGraph, TgdlNetwork

USAGE = np.array([[1, 1, 1, 0, 0], [1, 1, 0, 0, 0], [0, 1, 1, 1, 0], [0, 0, 0, 1, 1]], np.float32)
LIKED = Rows.top_of_dense(USAGE, 5)
RNG = np.random.default_rng(0)


def randomised(module):
    """In evaluation mode, with no weight left at a starting value that could hide a mistake."""
    generator = torch.Generator().manual_seed(0)
    for weights in module.parameters():
        weights.data = 0.4 * torch.randn(weights.shape, generator=generator)
    return module.eval().requires_grad_(False)


def linear(layer, x):
    return x @ layer.weight.numpy().T + (0 if layer.bias is None else layer.bias.numpy())


def relu(x):
    return np.maximum(x, 0)


def close(tensor, expected):
    return np.allclose(np.asarray(tensor), expected, atol=1e-4)


def recurrence(layer, suffix=""):
    return [getattr(layer, f"{name}_l0{suffix}").numpy() for name in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")]


def lstm(layer, steps):
    w, b, u, c = recurrence(layer)
    hidden = cell = np.zeros(u.shape[1])
    for step in steps:
        i, f, candidate, o = np.split(w @ step + b + u @ hidden + c, 4)
        cell = expit(f) * cell + expit(i) * np.tanh(candidate)
        hidden = expit(o) * np.tanh(cell)
    return hidden


def gru(layer, steps, suffix=""):
    w, b, u, c = recurrence(layer, suffix)
    states = [np.zeros(u.shape[1])]
    for step in steps:
        (r, z, new), (hr, hz, old) = np.split(w @ step + b, 3), np.split(u @ states[-1] + c, 3)
        states.append((1 - expit(z + hz)) * np.tanh(new + expit(r + hr) * old) + expit(z + hz) * states[-1])
    return np.array(states[1:])


def attention(layer, vectors):
    return softmax(np.tanh(linear(layer.key, vectors)) @ layer.query.numpy()[:, 0])


def test_tgdl_9_to_15_similarities_mlp_and_gcn():
    counts = USAGE.T @ USAGE * (1 - np.eye(5))
    similar, joined = cosine_similarity(counts.T) * (1 - np.eye(5)), (counts > 0) + np.eye(5)
    adjacent = joined / np.sqrt(np.outer(joined.sum(1), joined.sum(1)))
    graph, layers = CoOccurrence.of(LIKED), randomised(SimilarityGraph(5, 6))
    assert close(graph.similar.to_scipy().toarray(), similar)
    vectors = linear(layers.second, relu(similar @ layers.first.numpy()))
    for convolution in layers.convolutions:
        vectors = adjacent @ linear(convolution, relu(vectors))
    assert vectors.any()
    assert close(layers(graph), vectors)


def test_tgdl_2_to_8_and_16_to_21_two_lstms_a_user_and_the_mlp():
    network = randomised(TgdlNetwork(TgdlOptions(size=6, paper=True), USAGE.sum(1), torch.zeros(5, 0), False))
    graph, history, reader = CoOccurrence.of(LIKED), [2, 0, 1], network.reader
    steps, answers = network.describe(np.arange(5), graph, USAGE.sum(0))
    logits = network.read(steps[history][None], np.zeros((1, 3, 3), int), np.array([3]))[0, -1] @ answers.T
    joined = [
        lstm(reader.sequences[0].lstm, network.own.numpy()[history]),
        lstm(reader.sequences[1].lstm, network.graph(graph).numpy()[history]),
        (network.users[3] + reader.unknown_user[0]).numpy(),
    ]
    hidden, last = relu(linear(reader.mlp[2], relu(linear(reader.mlp[0], np.concatenate(joined))))), network.last_layer
    assert close(logits, last[:, :-1].numpy() @ hidden + last[:, -1].numpy())


def test_tgdl_22_and_23_with_few_items_the_sampled_softmax_is_the_whole_one():
    wanted, vectors, rivals = RNG.normal(size=(2, 3)), RNG.normal(size=(5, 3)), Rivals(LIKED)
    drawn, places = rivals.draw(np.arange(5))
    tensors = (torch.as_tensor(each).float() for each in (wanted, vectors[drawn]))
    loss, logits = rivals.loss(*tensors, places, np.array([1, 3]), np.array([0, 4])), wanted @ vectors.T
    # Each user's other liking, item 1 and item 3, is no rival.
    assert close(loss, -log_softmax(logits[0, [0, 2, 3, 4]])[0] - log_softmax(logits[1, [0, 1, 2, 4]])[3])


def test_with_many_items_it_estimates_the_whole_softmax_whatever_their_popularity():
    rng = np.random.default_rng(0)
    events = rng.zipf(1.3, 40_000) % 3000
    liked, vectors = Rows.one_each(events, 3000), np.log(np.bincount(events) + 1e-9)[:, None]
    rivals, users = Rivals(liked), np.arange(1000)
    drawn, places = rivals.draw(events[users])
    assert len(drawn) < 1000
    # Logits of log popularity are the best that there are: no other scale of them does better on the sample.
    losses = [
        rivals.loss(torch.full((1000, 1), scale), torch.as_tensor(vectors[drawn]).float(), places, users, events[users])
        for scale in (0.85, 1.0, 1.15)
    ]
    assert np.argmin(losses) == 1


def test_the_transformer_block_is_causal_attention_biased_by_distance_and_time():
    block = randomised(Reader(TgdlOptions(size=4), Match(None), True)).sequences[0]
    steps, gaps = RNG.normal(size=(3, 4)).astype(np.float32), sequences.gaps(np.array([[0.0, 20, 5000]]))
    assert gaps[0].tolist() == [[1, 3, 7], [3, 1, 7], [7, 7, 1]]

    def norm(layer, x):
        return (x - x.mean()) / np.sqrt(x.var() + 1e-5) * layer.weight.numpy() + layer.bias.numpy()

    x = steps + block.since_last.numpy()[[0, 3, 7]]
    q, k, v = np.array([linear(block.inward, norm(block.norms[0], row)).reshape(3, 2, 2) for row in x]).swapaxes(0, 1)
    found = block(torch.as_tensor(steps)[None], torch.as_tensor(gaps))[0]
    for t in range(3):
        bias = block.by_distance.numpy()[t::-1] + block.by_gap.numpy()[gaps[0, t, : t + 1]]
        weights = softmax((k[: t + 1] * q[t]).sum(2) / 2**0.5 + bias, axis=0)
        y = x[t] + linear(block.outward, (weights[:, :, None] * v[: t + 1]).sum(0).ravel())
        assert close(found[t], y + linear(block.feed[2], relu(linear(block.feed[0], norm(block.norms[1], y)))))


@pytest.mark.parametrize("transformer", [False, True])
def test_the_served_network_is_the_trained_one_at_any_shape(transformer):
    def arguments(count, length):
        steps, users = (
            RNG.standard_normal((count, length, 2, 6), np.float32),
            RNG.standard_normal((count, 6), np.float32),
        )
        return steps, sequences.gaps(RNG.random((count, length)) * 1e5), users

    reader, others = randomised(Reader(TgdlOptions(size=6), Match(3.0), transformer)), arguments(3, 7)
    assert close(reader(*map(torch.as_tensor, others)), Portable.of(reader, *arguments(1, 1))(*others)[0])


def test_lsgnn_1_and_2_propagation_and_its_gradient():
    first, graph = torch.as_tensor(RNG.normal(size=(9, 3))).float(), UsageGraph(LIKED)
    step = USAGE / np.sqrt(np.outer(USAGE.sum(1), USAGE.sum(0)))
    step[1, 0] = 0  # the fourth liking
    users, items = first[:4].numpy(), first[4:].numpy()
    for layer in graph.layers(first, 3, np.array([3])):
        assert close(layer, np.vstack([users, items]))
        users, items = step @ items, step.T @ users
    dense = first[4:].clone().requires_grad_()
    (Sparse.apply(LIKED, LIKED.transposed(), dense) * first[:4]).sum().backward()
    assert close(dense.grad, USAGE.T @ first[:4].numpy())


def word_reading(reader, tokens):
    padded = np.pad(tokens.astype(float), ((1, 1), (0, 0)))
    words = relu(linear(reader.convolution, np.hstack([padded[:-2], padded[1:-1], padded[2:]])))
    return softmax(np.tanh(linear(reader.attention, words))[:, 0]) @ words


def test_lsgnn_11_to_13_no_item_reads_anothers_words():
    texts = [RNG.normal(size=(length, 4)).astype(np.float16) for length in (3, 0, 1)]
    reader = randomised(WordReader(texts, 5))
    expected = [word_reading(reader, texts[2]), np.zeros(5), word_reading(reader, texts[0])]
    assert close(reader(np.array([2, 1, 0])), expected)


def test_lsgnn_3_to_10_and_14_to_17_both_sides_and_their_product():
    content, (user, item) = RNG.standard_normal((3, 4), np.float32), RNG.standard_normal((2, 4, 6), np.float32)
    texts = RNG.normal(size=(2, 3, 2, 4)).astype(np.float16)
    network = randomised(LsgnnNetwork(LsgnnOptions(size=6, paper=True), 1, torch.as_tensor(content), list(texts)))
    asker, recent = network.asker, linear(network.asker.projection, content)
    states = np.hstack([gru(asker.gru, recent), gru(asker.gru, recent[::-1], "_reverse")[::-1]])
    alpha, beta = attention(asker.over_layers, user), attention(asker.over_recent, states)
    wanted = np.concatenate([alpha @ user, linear(asker.mapping, beta @ states)])
    halves = [word_reading(reader, own[1]) for reader, own in zip(network.readers, texts, strict=True)]
    answer = np.concatenate([attention(network.over_layers, item) @ item, *halves])

    network.match.popularity.zero_()  # as it stays in training
    found = asker.read(torch.as_tensor(user)[None], network.steps(np.arange(3))[None])
    assert close(found[1][0], alpha)
    assert close(found[2][0], beta)
    assert close(
        found[0][0] @ network.describe(np.array([1]), torch.as_tensor(item)[None], np.ones(1))[0], wanted @ answer
    )


def test_lsgnn_18_bpr_with_l2():
    loss = bpr_loss(*torch.tensor([[[1.0, 2]], [[3, 0]], [[0, 1]]]), torch.ones(1))
    assert float(loss) == pytest.approx(-np.log(expit(3 - 2)) + PENALTY * (5 + 9 + 1))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=12), st.integers(1, 9), st.booleans())
def test_an_epoch_foresees_each_liking_but_the_first_once_from_its_own_history(lengths, length, timed):
    rows, targets = Rows.of(lengths, range(sum(lengths)), (), 0), []
    with patch.object(sequences, "LEAST_STEPS", 1):  # as for a log that is large enough to need no repeats
        batches = sequences.windows(rows, length, timed, np.random.default_rng(0))
    for batch in batches:
        assert batch.cells.shape[1] <= length + 1
        assert (rows.rows[batch.cells] == batch.users[:, None]).all()
        assert not timed or (np.diff(batch.cells)[batch.real[:, 1:]] == 1).all()
        targets += batch.cells[:, 1:][batch.real[:, 1:]].tolist()
    cells, counts = np.unique(targets, return_counts=True)
    assert len(cells) == sum(max(each - 1, 0) for each in lengths)
    assert (counts == 1).all()
