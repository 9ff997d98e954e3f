import numpy as np
import pytest

SUBJECTS = ["astronomy", "baking", "chess", "dance", "ecology", "finance", "gardening", "history", "jazz"]


@pytest.fixture(scope="session")
def plant():
    """Fills a workspace with readers who mostly keep to one subject. Format and language are noise."""

    def fill(ws, sizes=(40, 30, 20), loyalty=0.85, seed=0):
        rng, subjects = np.random.default_rng(seed), SUBJECTS[: len(sizes)]
        items, events, users = [], [], []
        for subject, size in zip(subjects, sizes, strict=True):
            for number in range(30):
                noise = {"format": rng.choice(["print", "audio", "film"]), "language": rng.choice(["en", "fr"])}
                title = f"{subject} {rng.choice(['basics', 'stories', 'atlas'])} {number}"
                items.append({"item": f"{subject}-{number}", "title": title, "tags": subject} | noise)
            for number in range(size):
                user = f"{subject}-fan-{number}"
                users.append({"user": user, "club": f"{subject} club", "age": int(rng.integers(18, 80))})
                for _ in range(12):
                    chosen = subject if rng.random() < loyalty else rng.choice(subjects)
                    events.append({"user": user, "item": f"{chosen}-{rng.integers(30)}"})
        ws.ingest_items(items)
        ws.ingest_events(events)
        ws.ingest_users(users)
        return ws

    return fill


@pytest.fixture
def library(ws, plant):
    plant(ws).train("portrait")
    return ws
