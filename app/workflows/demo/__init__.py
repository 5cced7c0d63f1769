"""`isogloss demo`: the whole product on one corpus, by default a synthetic one."""
