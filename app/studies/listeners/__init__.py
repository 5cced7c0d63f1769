"""A study's listeners as its researcher sees them: recruitment, exclusions and judgements."""
