"""The recognisers: each behind `protocol.System`, listed in `registry`."""
