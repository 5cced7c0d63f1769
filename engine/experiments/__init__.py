"""Cross-validation, transfer to another corpus, results and explanations."""
