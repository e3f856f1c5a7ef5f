"""A small recommender in a serving loop, for docs/inference.md. One request in 200 asks for far more results."""
import random

import cyclescope
import torch  # type: ignore[import]

torch.set_num_threads(1)
model = torch.nn.Sequential(
    torch.nn.EmbeddingBag(1000, 16),
    torch.nn.Linear(16, 16),
    torch.nn.ReLU(),
    torch.nn.LayerNorm(16),
    torch.nn.Linear(16, 20_000),
).eval()
history = torch.randint(1000, (1, 20))


@cyclescope.scope
def step(results: int) -> None:
    cyclescope.tag("results", results)
    model(history).topk(results)


if __name__ == "__main__":
    with torch.inference_mode(), torch.autograd.profiler.emit_itt():
        for _ in range(20_000):
            step(20_000 if random.random() < 0.005 else random.choice((5, 10, 20)))
