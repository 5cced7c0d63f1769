"""Erasing a speaker or deleting a corpus, with everything that was made from them."""
