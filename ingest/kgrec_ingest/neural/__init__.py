"""What the neural text models share: loading, batching, and the BiLSTM with its training loop."""
