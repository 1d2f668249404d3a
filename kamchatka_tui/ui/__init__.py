"""The full-screen interface. Only this package imports Textual."""
