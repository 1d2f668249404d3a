"""The context as pure data: items, events, the fold, the edit rules and the request. No I/O."""
