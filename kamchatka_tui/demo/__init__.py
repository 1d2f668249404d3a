"""The tour. Its model is scripted; its tools, context and log are the real ones."""
