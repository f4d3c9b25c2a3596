"""PyTorch modules as models of the built-in problems, and the rows that they read themselves.

`items`, `rows`, `seeds`, `text` and `encoder_choice` work without PyTorch.
The other files import it.
"""
