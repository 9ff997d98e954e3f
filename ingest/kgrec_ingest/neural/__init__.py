"""What the neural text models share: loading, batching, and the BiLSTM with its training loop."""

DEFAULT_EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
