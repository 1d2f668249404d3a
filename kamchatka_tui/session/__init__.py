"""The one writer of a session: it checks a change, logs it, folds it in and tells listeners."""
