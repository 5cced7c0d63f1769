"""The forms that a corpus comes in, each converted to an equivalent manifest."""
