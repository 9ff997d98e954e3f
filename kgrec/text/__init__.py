"""Text as vectors: contribution TF-IDF, BERT and LSTM encoders."""
