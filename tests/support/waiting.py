import time


def until(condition, timeout=60, what=None):
    """Returns the condition's first true value. An assertion in it counts as false."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        try:
            value = condition()
            if value:
                return value
            last = f"it gave {value!r}"
        except AssertionError as error:
            last = str(error)
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what or condition}: {last}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)


def throughout(seconds, check):
    """Repeats a check for this long, for what is promised not to happen within a span of time."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert check()
        time.sleep(0.2)
