"""The ledger of erasures and removals, by which a restore does each of them again."""
