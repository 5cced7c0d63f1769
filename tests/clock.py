"""A clock that a test moves by hand."""


class Clock:
    now = 0.0

    def __call__(self):
        return self.now
