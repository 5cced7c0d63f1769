"""The ledger: a record of erasures and removals, which a restore repeats."""
