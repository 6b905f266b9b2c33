from pathlib import Path

BATCH = int(Path(__file__).with_name("batch.txt").read_text())


def decide(instance):
    return {"place": [[0] * 3] * 3, "batch": [[BATCH] * 3] * 3}
