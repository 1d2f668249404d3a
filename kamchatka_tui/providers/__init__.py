"""Talking to models: the catalogue of endpoints, and one module for each API's dialect."""
